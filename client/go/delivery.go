package ampgateway

import (
	"context"

	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/stats"
)

// delivery is what gRPC tells of one call's request. Only the calling goroutine uses it.
type delivery struct {
	// gRPC names a peer only once it has opened a stream.
	peer peer.Peer
	// That stream was not processed, and gRPC's own retry has not opened another.
	withdrawn bool
}

func (d *delivery) mayHaveArrived() bool { return d.peer.Addr != nil && !d.withdrawn }

type deliveryKey struct{}

// deliveryTracker is a [stats.Handler] that updates the delivery in a call's context.
type deliveryTracker struct{}

func (deliveryTracker) HandleRPC(ctx context.Context, event stats.RPCStats) {
	d, tracked := ctx.Value(deliveryKey{}).(*delivery)
	if !tracked {
		return
	}
	switch event := event.(type) {
	case *stats.Begin:
		d.withdrawn = event.IsTransparentRetryAttempt
	case *stats.OutHeader:
		d.withdrawn = false
	}
}

func (deliveryTracker) TagRPC(ctx context.Context, _ *stats.RPCTagInfo) context.Context   { return ctx }
func (deliveryTracker) TagConn(ctx context.Context, _ *stats.ConnTagInfo) context.Context { return ctx }
func (deliveryTracker) HandleConn(context.Context, stats.ConnStats)                       {}
