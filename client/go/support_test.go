package ampgateway_test

import (
	"context"
	"fmt"
	"os"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	ampgateway "amp-gateway"
	"amp-gateway/ampgatewaytest"
)

var (
	ctx     = context.Background()
	drained = &ampgateway.Error{Code: codes.Unavailable, Reason: "DRAINING"}
	expired = &ampgateway.Error{Code: codes.Unauthenticated, Reason: "TOKEN_EXPIRED"}
)

// TestMain also fails if the tests leave a goroutine of the client, the fake or gRPC.
func TestMain(m *testing.M) {
	status := m.Run()
	if !eventually(func() bool { return !isRunning("created by amp-gateway") && !isRunning("google.golang.org/grpc") }) {
		fmt.Println("goroutines were left:\n" + stacks())
		status = 1
	}
	os.Exit(status)
}

func stacks() string {
	text := make([]byte, 1<<20)
	return string(text[:runtime.Stack(text, true)])
}

func isRunning(function string) bool { return strings.Contains(stacks(), function) }

func eventually(holds func() bool) bool {
	poll := time.NewTicker(time.Millisecond)
	defer poll.Stop()
	for deadline := time.Now().Add(20 * time.Second); !holds(); <-poll.C {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

func await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	if !eventually(holds) {
		t.Fatalf("waited in vain until %s", what)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func errorOf[T any](_ T, err error) error { return err }

func failsWith(t *testing.T, err error, reason string) {
	t.Helper()
	if ampgateway.Reason(err) != reason {
		t.Errorf("got %v, want %s", err, reason)
	}
}

func connect(t *testing.T, address string, options ampgateway.Options) *ampgateway.Client {
	t.Helper()
	if options.OnRetry == nil {
		options.OnRetry = func(*ampgateway.Error, time.Duration) {}
	}
	client, err := ampgateway.Connect(address, options)
	must(t, err)
	t.Cleanup(func() { client.Close() })
	return client
}

func fakeWith(t *testing.T, options ampgateway.Options) (*ampgatewaytest.Fake, *ampgateway.Client) {
	fake := ampgatewaytest.NewFake(t)
	return fake, connect(t, fake.Address, options)
}

// sent gives a key's values in each call.
func sent(fake *ampgatewaytest.Fake, key string) (values []string) {
	for _, call := range fake.Calls() {
		values = append(values, strings.Join(call.Metadata[key], ","))
	}
	return values
}

// countingTokens gives t1, t2 and so on.
func countingTokens() func(context.Context) (string, error) {
	count := 0
	return func(context.Context) (string, error) {
		count++
		return fmt.Sprint("t", count), nil
	}
}
