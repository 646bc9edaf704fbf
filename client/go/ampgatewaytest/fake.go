// Package ampgatewaytest is for the tests of code that uses a gateway. [NewFake] gives scripted
// answers and needs no program. [Start] runs a real gateway in front of amp-sim.
package ampgatewaytest

import (
	"cmp"
	"maps"
	"net"
	"path"
	"slices"
	"sync"
	"testing"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/protoadapt"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/known/durationpb"

	ampgateway "amp-gateway"
)

// Fake is a gRPC server in this process, with scripted answers. The real client runs above it, so it
// pages, retries and resumes. Many goroutines may share it.
//
// An RPC is named as in the protos, such as "GetJob". Each script answers one call, an RPC's scripts
// are used in order, and a call that finds none fails with Unimplemented.
type Fake struct {
	// Client is connected to Address, with no options.
	Client *ampgateway.Client
	// Address is the HOST:PORT, for a client with options of its own.
	Address string

	t       testing.TB
	mu      sync.Mutex
	scripts map[string][]*Stream
	calls   []Call
}

// Call is one attempt that a [Fake] received.
type Call struct {
	RPC      string
	Request  proto.Message
	Metadata metadata.MD
}

// NewFake starts a fake that stops when the test ends.
func NewFake(t testing.TB) *Fake {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatalf("the fake gateway cannot listen: %v", err)
	}
	f := &Fake{Address: listener.Addr().String(), t: t, scripts: map[string][]*Stream{}}
	server := grpc.NewServer(grpc.UnknownServiceHandler(f.answer))
	go server.Serve(listener)
	t.Cleanup(server.Stop)
	f.Client = connect(t, f.Address, ampgateway.Options{})
	return f
}

func connect(t testing.TB, address string, options ampgateway.Options) *ampgateway.Client {
	t.Helper()
	client, err := ampgateway.Connect(address, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { client.Close() })
	return client
}

// Reply scripts a call that succeeds: with one response, or for a stream any number.
func (f *Fake) Reply(rpc string, responses ...proto.Message) {
	f.t.Helper()
	if !f.method(rpc).IsStreamingServer() && len(responses) != 1 {
		f.t.Fatalf("%s gives one response, not %d", rpc, len(responses))
	}
	f.Open(rpc, responses...).End(nil)
}

// Fail scripts a call that fails. A stream first sends the responses. As from a proxy, Unavailable
// with no Reason means to the client that the connection broke.
func (f *Fake) Fail(rpc string, failure *ampgateway.Error, responses ...proto.Message) {
	f.t.Helper()
	f.Open(rpc, responses...).End(failure)
}

// Open scripts a call that sends the responses and stays open, as a catalog needs.
func (f *Fake) Open(rpc string, responses ...proto.Message) *Stream {
	f.t.Helper()
	script := &Stream{t: f.t, method: f.method(rpc), changed: make(chan struct{}, 1)}
	script.Send(responses...)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.scripts[rpc] = append(f.scripts[rpc], script)
	return script
}

// Calls gives the calls so far, oldest first.
func (f *Fake) Calls() []Call {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.calls)
}

// Requests gives the requests of one type so far, oldest first.
func Requests[Q proto.Message](f *Fake) (requests []Q) {
	for _, call := range f.Calls() {
		if request, ok := call.Request.(Q); ok {
			requests = append(requests, request)
		}
	}
	return requests
}

func (f *Fake) method(rpc string) protoreflect.MethodDescriptor {
	f.t.Helper()
	method := findMethod(rpc)
	if method == nil {
		f.t.Fatalf("the gateway has no RPC named %q", rpc)
	}
	return method
}

func findMethod(rpc string) (method protoreflect.MethodDescriptor) {
	protoregistry.GlobalFiles.RangeFilesByPackage("amp.gateway.v1", func(file protoreflect.FileDescriptor) bool {
		for i := 0; i < file.Services().Len() && method == nil; i++ {
			method = file.Services().Get(i).Methods().ByName(protoreflect.Name(rpc))
		}
		return method == nil
	})
	return method
}

func (f *Fake) answer(_ any, call grpc.ServerStream) error {
	fullName, _ := grpc.MethodFromServerStream(call)
	rpc := path.Base(fullName)
	method := findMethod(rpc)
	if method == nil {
		return status.Errorf(codes.Unimplemented, "the gateway has no RPC %s", fullName)
	}
	requestType, err := protoregistry.GlobalTypes.FindMessageByName(method.Input().FullName())
	if err != nil {
		return err
	}
	request := requestType.New().Interface()
	if err := call.RecvMsg(request); err != nil {
		return err
	}
	pairs, _ := metadata.FromIncomingContext(call.Context())
	script := f.take(Call{RPC: rpc, Request: request, Metadata: pairs})
	if script == nil {
		return status.Errorf(codes.Unimplemented, "the fake gateway has no script left for %s", rpc)
	}
	return script.play(call)
}

// take records the call, and gives its script or nil.
func (f *Fake) take(call Call) *Stream {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.calls = append(f.calls, call)
	scripts := f.scripts[call.RPC]
	if len(scripts) == 0 {
		return nil
	}
	f.scripts[call.RPC] = scripts[1:]
	return scripts[0]
}

// Stream is the script of a call that stays open. Its methods do not wait for the client.
type Stream struct {
	t       testing.TB
	method  protoreflect.MethodDescriptor
	changed chan struct{}

	mu     sync.Mutex
	unsent []proto.Message
	end    *status.Status
}

// Send adds responses. It copies them.
func (s *Stream) Send(responses ...proto.Message) {
	s.t.Helper()
	for _, response := range responses {
		if got, want := proto.MessageName(response), s.method.Output().FullName(); got != want {
			s.t.Fatalf("%s gives %s, not %s", s.method.Name(), want, got)
		}
		s.change(func() { s.unsent = append(s.unsent, proto.Clone(response)) })
	}
}

// End ends the call after the responses so far: with failure, or with success if that is nil.
func (s *Stream) End(failure *ampgateway.Error) {
	end := status.New(codes.OK, "")
	if failure != nil {
		end = statusOf(failure)
	}
	s.change(func() { s.end = end })
}

func (s *Stream) change(edit func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	edit()
	select {
	case s.changed <- struct{}{}:
	default:
	}
}

func (s *Stream) play(call grpc.ServerStream) error {
	for {
		select {
		case <-call.Context().Done():
			return status.FromContextError(call.Context().Err()).Err()
		case <-s.changed:
		}
		s.mu.Lock()
		responses, end := s.unsent, s.end
		s.unsent = nil
		s.mu.Unlock()
		for _, response := range responses {
			if err := call.SendMsg(response); err != nil {
				return err
			}
		}
		if end != nil {
			return end.Err()
		}
	}
}

// statusOf gives failure as a gateway would send it.
func statusOf(failure *ampgateway.Error) *status.Status {
	info := &errdetails.ErrorInfo{Reason: failure.Reason, Domain: cmp.Or(failure.Domain, "amp-gateway"), Metadata: map[string]string{}}
	maps.Copy(info.Metadata, failure.Metadata)
	if failure.Controller != "" {
		info.Metadata["controller"] = failure.Controller
	}
	var details []protoadapt.MessageV1
	if info.Reason != "" || len(info.Metadata) > 0 {
		details = append(details, info)
	}
	if failure.RetryDelay > 0 {
		details = append(details, &errdetails.RetryInfo{RetryDelay: durationpb.New(failure.RetryDelay)})
	}
	// A failure with no Code must not pass for success.
	sent, err := status.New(cmp.Or(failure.Code, codes.Unknown), failure.Message).WithDetails(details...)
	if err != nil {
		return status.Newf(codes.InvalidArgument, "the fake gateway cannot send its scripted failure: %v", err)
	}
	return sent
}
