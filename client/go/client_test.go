package ampgateway

// What the shared scenarios cannot say: options, contexts, and odd replies from a scripted server.

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	v1 "amp-gateway/gen/amp/gateway/v1"
)

func serve(t *testing.T, options Options, handle func(grpc.ServerStream) error) *Client {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server := grpc.NewServer(grpc.UnknownServiceHandler(func(_ any, call grpc.ServerStream) error { return handle(call) }))
	go server.Serve(listener)
	t.Cleanup(server.Stop)
	client, err := Connect(listener.Addr().String(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { client.Close() })
	return client
}

func hang(call grpc.ServerStream) error {
	<-call.Context().Done()
	return status.FromContextError(call.Context().Err()).Err()
}

func TestEveryRPCHasAMethodAndNoListOrStreamIsLeftAsAStub(t *testing.T) {
	count := 0
	protoregistry.GlobalFiles.RangeFilesByPackage("amp.gateway.v1", func(file protoreflect.FileDescriptor) bool {
		for s := range file.Services().Len() {
			rpcs := file.Services().Get(s).Methods()
			for m := range rpcs.Len() {
				rpc := rpcs.Get(m)
				count++
				method, found := reflect.TypeFor[*Client]().MethodByName(string(rpc.Name()))
				needsOwn := rpc.IsStreamingServer() || rpc.Output().Fields().ByName("next_page_token") != nil
				// Only a stub's methods take call options.
				if !found || needsOwn && method.Type.IsVariadic() {
					t.Errorf("Client needs a method for %s", rpc.FullName())
				}
			}
		}
		return true
	})
	if count < 50 {
		t.Errorf("found only %d RPCs", count)
	}
}

func TestBadOptionsAreRefusedByName(t *testing.T) {
	for want, options := range map[string]Options{
		"one word":          {Token: "Bearer secret"},
		"is empty":          {TokenFile: os.DevNull},
		"two tokens":        {Token: "a", TokenFile: "b"},
		"larger than 1 MiB": {TokenFile: "/dev/zero"},
		"controller":        {AmpTokens: map[string]string{"a b": "c"}},
		"together":          {KeyFile: "key"},
		"no PEM":            {CAFile: os.DevNull},
		"contradicts":       {ServerName: "a", Plaintext: true},
		"negative":          {HeartbeatTimeout: -1},
		"excludes":          {Token: "a", TokenProvider: func(context.Context) (string, error) { return "b", nil }},
		"reserved":          {Metadata: map[string]string{"Authorization": "secret"}},
		"metadata key must": {Metadata: map[string]string{"x-key: secret": ""}},
		"printable":         {Metadata: map[string]string{"x-key": "secret\n"}},
	} {
		_, err := Connect("127.0.0.1:1", options)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestATokenForAnotherMachineTurnsTLSOn(t *testing.T) {
	for target, want := range map[string]string{"gateway.example:1": "tls", "[::1]:1": "insecure", "localhost:1": "insecure"} {
		source, err := new(Options).credentialSource(target, true)
		if err != nil || source().Info().SecurityProtocol != want {
			t.Errorf("%s: want %s; error: %v", target, want, err)
		}
	}
}

func TestATokenFilesLastGoodValueStays(t *testing.T) {
	path := filepath.Join(t.TempDir(), "token")
	write := func(text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("first")
	seen := make(chan []string, 1)
	client := serve(t, Options{TokenFile: path}, func(call grpc.ServerStream) error {
		seen <- metadata.ValueFromIncomingContext(call.Context(), "authorization")
		return call.SendMsg(&v1.GetJobResponse{})
	})
	for _, step := range [][2]string{{"", "Bearer first"}, {"second\r\n", "Bearer second"}} {
		write(step[0])
		if _, err := client.GetJob(context.Background(), nil); err != nil {
			t.Fatal(err)
		}
		if got := <-seen; !slices.Equal(got, step[1:]) {
			t.Errorf("want %q, got %q", step[1], got)
		}
	}
}

func TestACancelledWriteHasAnUnknownOutcomeOnlyIfItWasSent(t *testing.T) {
	ctx, cancel := context.WithCancel(context.Background())
	client := serve(t, Options{}, func(call grpc.ServerStream) error {
		cancel()
		return hang(call)
	})
	for _, sent := range []bool{true, false} {
		_, err := client.StopJob(ctx, &v1.StopJobRequest{})
		var unknown *OutcomeUnknownError
		if errors.As(err, &unknown) != sent || !errors.Is(err, context.Canceled) {
			t.Errorf("sent %v: got %v", sent, err)
		}
	}
}

func TestARequestThatCannotBeEncodedIsNotSent(t *testing.T) {
	_, err := serve(t, Options{}, hang).DeployDataset(context.Background(), &v1.DeployDatasetRequest{Dataset: "\xff"})
	if status.Code(err) != codes.InvalidArgument {
		t.Error(err)
	}
}

func TestClosingEndsAWatchQuietlyButFailsAWait(t *testing.T) {
	client := serve(t, Options{}, func(call grpc.ServerStream) error {
		return errors.Join(call.SendMsg(&v1.WatchJobResponse{ResumeToken: "next"}), hang(call))
	})
	watch := client.WatchJob(context.Background(), nil)
	for _, err := range watch.All() {
		if err != nil {
			t.Error(err)
		}
		client.Close()
	}
	if !watch.Cancelled() || watch.ResumeToken() != "next" {
		t.Errorf("cancelled %v, token %q", watch.Cancelled(), watch.ResumeToken())
	}
	if _, err := client.WaitJob(context.Background(), nil); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}

func TestADeadlineFailsAWait(t *testing.T) {
	ctx, cancel := context.WithTimeout(context.Background(), 0)
	defer cancel()
	if _, err := serve(t, Options{}, hang).WaitJob(ctx, nil); !errors.Is(err, context.DeadlineExceeded) {
		t.Error(err)
	}
}

func TestMaxAgeIsTheSecondsSinceTheLastChange(t *testing.T) {
	h := &headers{lastChange: time.Now().Add(-time.Hour - time.Millisecond)}
	if got := h.cacheControl(context.Background()); !strings.HasPrefix(got, "max-age=36") || len(got) != len("max-age=3600.001") {
		t.Error(got)
	}
}

func TestTheWaitForATokenCountsFromTheFirstRefusalSinceAResponse(t *testing.T) {
	expired := &Error{Code: codes.Unauthenticated, Reason: "TOKEN_EXPIRED"}
	policy := reconnects{renewalTimeout: time.Hour, firstTokenRefusal: time.Now().Add(-time.Hour)}
	if _, again := policy.delayAfter(expired); again {
		t.Error("it waits past its time")
	}
	policy.noteResponse()
	if _, again := policy.delayAfter(expired); !again {
		t.Error("a response did not restart the time")
	}
}
