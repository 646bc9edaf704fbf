package ampgateway

import (
	"context"
	"errors"
	"io"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"

	v1 "amp-gateway/gen/amp/gateway/v1"
)

var errSilent = errors.New("no heartbeat")

// transport is the [grpc.ClientConnInterface] under every stub.
type transport struct {
	target           string
	headers          *headers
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

func withDefaultTimeout(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	if _, ok := ctx.Deadline(); ok {
		return ctx, func() {}
	}
	return context.WithTimeout(ctx, timeout)
}

// gRPC would report a request that cannot be encoded as it does a broken stream.
func checkEncodes(request any) *Error {
	if _, err := proto.Marshal(request.(proto.Message)); err != nil {
		return invalid(err.Error())
	}
	return nil
}

// Invoke retries a read that finds something unavailable, and a write only if its stream was refused.
func (t *transport) Invoke(ctx context.Context, method string, request, response any, options ...grpc.CallOption) error {
	if failure := checkEncodes(request); failure != nil {
		return failure
	}
	ctx, unbind := t.bind(ctx)
	defer unbind(nil)
	ctx, cancel := withDefaultTimeout(ctx, defaultTimeout(method))
	defer cancel()
	deadline, _ := ctx.Deadline()
	read := isRead(method)
	var attempts callAttempts
	for {
		sent, failure := t.attempt(ctx, method, request, response, options)
		if failure == nil {
			return nil
		}
		if !read && !failure.refused {
			if sent {
				return ofSentWrite(failure)
			}
			return failure
		}
		delay, again := attempts.delayAfter(failure)
		if !again || delay >= time.Until(deadline) {
			return failure
		}
		if !sleep(ctx, delay) {
			return contextError(ctx)
		}
	}
}

func (t *transport) attempt(ctx context.Context, method string, request, response any, options []grpc.CallOption) (sent bool, failure *Error) {
	outgoing, failure := t.headers.attach(ctx)
	if failure != nil {
		return false, failure
	}
	conn, failure := t.connections.acquire()
	if failure != nil {
		return false, failure
	}
	defer func() { t.connections.release(conn, failure) }()
	var d delivery
	outgoing = context.WithValue(outgoing, deliveryKey{}, &d)
	if err := conn.Invoke(outgoing, method, request, response, append([]grpc.CallOption{grpc.Peer(&d.peer)}, options...)...); err != nil {
		failure = translate(ctx, err, t.target)
	}
	return d.mayHaveArrived(), failure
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
	ctx, cancel := t.bind(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(t.heartbeatTimeout, func() { cancel(errSilent) })
	defer watchdog.Stop()
	outgoing, failure := t.headers.attach(ctx)
	if failure != nil {
		return failure
	}
	conn, failure := t.connections.acquire()
	if failure != nil {
		return failure
	}
	defer func() { t.connections.release(conn, failure) }()

	call, err := conn.NewStream(outgoing, &grpc.StreamDesc{ServerStreams: true}, method)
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
