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
		if _, err := client.GetJob(t.Context(), nil); err != nil {
			t.Fatal(err)
		}
		if got := <-seen; !slices.Equal(got, step[1:]) {
			t.Errorf("want %q, got %q", step[1], got)
		}
	}
}

func TestACancelledWriteHasAnUnknownOutcomeOnlyIfItWasSent(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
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
	_, err := serve(t, Options{}, hang).DeployDataset(t.Context(), &v1.DeployDatasetRequest{Dataset: "\xff"})
	if status.Code(err) != codes.InvalidArgument {
		t.Error(err)
	}
}

func TestClosingEndsAWatchQuietlyButFailsAWait(t *testing.T) {
	client := serve(t, Options{}, func(call grpc.ServerStream) error {
		return errors.Join(call.SendMsg(&v1.WatchJobResponse{ResumeToken: "next"}), hang(call))
	})
	watch := client.WatchJob(t.Context(), nil)
	for _, err := range watch.All() {
		if err != nil {
			t.Error(err)
		}
		client.Close()
	}
	if !watch.Cancelled() || watch.ResumeToken() != "next" {
		t.Errorf("cancelled %v, token %q", watch.Cancelled(), watch.ResumeToken())
	}
	if _, err := client.WaitJob(t.Context(), nil); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}

func TestADeadlineFailsAWait(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 0)
	defer cancel()
	if _, err := serve(t, Options{}, hang).WaitJob(ctx, nil); !errors.Is(err, context.DeadlineExceeded) {
		t.Error(err)
	}
}

func TestAShortenedDatasetDoesNotLoseItsOtherVersions(t *testing.T) {
	versions := []*v1.DatasetVersion{{Version: "3.0.0"}, {Version: "2.0.0"}, {Version: "1.0.0"}}
	told := func(state *v1.DatasetState) *v1.WatchDatasetsResponse {
		return &v1.WatchDatasetsResponse{
			Changes:     []*v1.DatasetChange{{Dataset: state}},
			Controllers: []*v1.ControllerWatchState{{CaughtUp: true}},
		}
	}
	client := serve(t, Options{}, func(call grpc.ServerStream) error {
		if method, _ := grpc.MethodFromServerStream(call); method != v1.DatasetService_WatchDatasets_FullMethodName {
			return call.SendMsg(&v1.ListDatasetVersionsResponse{Versions: versions})
		}
		return errors.Join(
			call.SendMsg(told(&v1.DatasetState{Versions: versions[1:]})),
			call.SendMsg(told(&v1.DatasetState{Versions: versions[:2], Shortened: true})))
	})
	var got []string
	for response, err := range client.WatchDatasets(t.Context(), nil).All() {
		if err != nil {
			t.Fatal(err)
		}
		for _, event := range response.Changes[0].Events {
			got = append(got, event.Kind.String()+" "+event.Version)
		}
	}
	if !slices.Equal(got, []string{"DATASET_EVENT_KIND_VERSION_ADDED 3.0.0"}) {
		t.Error(got)
	}
}
