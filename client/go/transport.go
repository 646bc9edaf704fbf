package ampgateway

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"

	v1 "amp-gateway/gen/amp/gateway/v1"
)

// As in the gateway's service_config.json.
const (
	readAttempts     = 4
	firstReadBackoff = 200 * time.Millisecond
	maxReadBackoff   = 2 * time.Second
)

var errSilent = errors.New("no heartbeat")

// NoCache makes the calls under the returned context bypass the gateway's cache.
func NoCache(ctx context.Context) context.Context {
	return metadata.AppendToOutgoingContext(ctx, "cache-control", "no-cache")
}

// transport is the [grpc.ClientConnInterface] under every stub.
type transport struct {
	target           string
	tokens           map[string]func() string
	heartbeatTimeout time.Duration
	connections      connections
	lifetime         context.Context
	end              context.CancelFunc
}

// bind gives a context that also ends when the client is closed.
func (t *transport) bind(ctx context.Context) (context.Context, context.CancelCauseFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(t.lifetime, func() { cancel(errClosed) })
	return ctx, func(cause error) {
		stop()
		cancel(cause)
	}
}

// withTokens replaces any such keys in ctx, which a service may have from its own caller.
func (t *transport) withTokens(ctx context.Context) context.Context {
	pairs, _ := metadata.FromOutgoingContext(ctx)
	pairs = pairs.Copy()
	for key, token := range t.tokens {
		if key == "authorization" {
			pairs.Set(key, "Bearer "+token())
		} else {
			pairs.Set(key, token())
		}
	}
	return metadata.NewOutgoingContext(ctx, pairs)
}

func isRead(method string) bool {
	name := strings.ReplaceAll(strings.TrimPrefix(method, "/"), "/", ".")
	found, err := protoregistry.GlobalFiles.FindDescriptorByName(protoreflect.FullName(name))
	if err != nil {
		return false
	}
	options, _ := found.Options().(*descriptorpb.MethodOptions)
	return options.GetIdempotencyLevel() == descriptorpb.MethodOptions_NO_SIDE_EFFECTS
}

func defaultTimeout(method string) time.Duration {
	// A retirement waits up to a minute for a job to stop, and then deletes files.
	if method == v1.ProjectService_RetireDataset_FullMethodName {
		return 10 * time.Minute
	}
	return time.Minute
}

// gRPC would report a request that cannot be encoded as it does a broken stream.
func checkEncodes(request any) *Error {
	if _, err := proto.Marshal(request.(proto.Message)); err != nil {
		return invalid(err.Error())
	}
	return nil
}

// Invoke retries a read that finds something unavailable, and sends a write once.
func (t *transport) Invoke(ctx context.Context, method string, request, response any, options ...grpc.CallOption) error {
	if failure := checkEncodes(request); failure != nil {
		return failure
	}
	ctx, unbind := t.bind(ctx)
	defer unbind(nil)
	if _, ok := ctx.Deadline(); !ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, defaultTimeout(method))
		defer cancel()
	}
	deadline, _ := ctx.Deadline()
	read := isRead(method)
	for attempt, ceiling := 1, firstReadBackoff; ; attempt, ceiling = attempt+1, ceiling*2 {
		conn, failure := t.connections.acquire()
		if failure != nil {
			return failure
		}
		// gRPC names a peer only once it has opened a stream, so without one nothing was sent.
		var reached peer.Peer
		attemptOptions := append([]grpc.CallOption{grpc.Peer(&reached)}, options...)
		if err := conn.Invoke(t.withTokens(ctx), method, request, response, attemptOptions...); err != nil {
			failure = translate(ctx, err, t.target)
		}
		t.connections.release(conn, failure)
		if failure == nil {
			return nil
		}
		if !read && reached.Addr != nil {
			return ofSentWrite(failure)
		}
		delay := backoff(ceiling, failure)
		if !read || failure.Code != codes.Unavailable || attempt == readAttempts ||
			failure.RetryDelay > maxReadBackoff || delay >= time.Until(deadline) {
			return failure
		}
		if !sleep(ctx, delay) {
			return contextError(ctx)
		}
	}
}

// NewStream refuses the stubs' own streams, which would not resume.
func (t *transport) NewStream(context.Context, *grpc.StreamDesc, string, ...grpc.CallOption) (grpc.ClientStream, error) {
	return nil, &Error{Code: codes.Unimplemented, Message: "call a stream through Client's own method, not its stub's"}
}

// stream reads one stream to its end, or until receive returns false. Silence ends it too, but the
// time spent in receive does not count.
func stream[R any](ctx context.Context, t *transport, method string, request any, receive func(*R) bool) (failure *Error) {
	if failure = checkEncodes(request); failure != nil {
		return failure
	}
	conn, failure := t.connections.acquire()
	if failure != nil {
		return failure
	}
	defer func() { t.connections.release(conn, failure) }()
	ctx, cancel := t.bind(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(t.heartbeatTimeout, func() { cancel(errSilent) })
	defer watchdog.Stop()

	call, err := conn.NewStream(t.withTokens(ctx), &grpc.StreamDesc{ServerStreams: true}, method)
	if err == nil {
		// RecvMsg gives the cause if this fails.
		_ = call.SendMsg(request)
		err = call.CloseSend()
	}
	for err == nil {
		response := new(R)
		if err = call.RecvMsg(response); err == nil {
			watchdog.Stop()
			if !receive(response) {
				return nil
			}
			watchdog.Reset(t.heartbeatTimeout)
		}
	}
	if err == io.EOF {
		return nil
	}
	if context.Cause(ctx) == errSilent {
		return unavailable("HEARTBEAT_MISSED", "the gateway at %s has been silent for %v", t.target, t.heartbeatTimeout)
	}
	return translate(ctx, err, t.target)
}

// backoff adds its jitter to the gateway's delay, so that clients do not come back together.
func backoff(ceiling time.Duration, failure *Error) time.Duration {
	return failure.RetryDelay + ceiling/2 + rand.N(ceiling/2)
}

// sleep returns false if ctx ends first.
func sleep(ctx context.Context, delay time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(delay):
		return true
	}
}
