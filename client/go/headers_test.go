package ampgateway_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	ampgateway "amp-gateway"
	v1 "amp-gateway/gen/amp/gateway/v1"
)

func TestACallsMetadataReplacesTheClients(t *testing.T) {
	fake, client := fakeWith(t, ampgateway.Options{Metadata: map[string]string{"X-Request-Id": "client", "x-team": "data"}})
	ofCall := metadata.AppendToOutgoingContext(ctx, "x-request-id", "call")
	fake.Reply("GetJob", &v1.GetJobResponse{})
	fake.Reply("WatchJob")
	fake.Reply("StopJob", &v1.StopJobResponse{})
	must(t, errorOf(client.GetJob(ofCall, nil)))
	must(t, errorOf(client.WaitJob(ofCall, nil)))
	must(t, errorOf(client.StopJob(ctx, nil)))
	equal(t, sent(fake, "x-request-id"), []string{"call", "call", "client"})
	equal(t, sent(fake, "x-team"), []string{"data", "data", "data"})
}

func TestReservedAndMalformedMetadataIsNotSent(t *testing.T) {
	fake, client := fakeWith(t, ampgateway.Options{})
	for key, value := range map[string]string{"Authorization": "secret", "amp-token-eu": "secret", "grpc-timeout": "secret", "a secret": "", "x": "secret\n"} {
		ofCall := metadata.AppendToOutgoingContext(ctx, key, value)
		for _, err := range []error{errorOf(client.StopJob(ofCall, nil)), errorOf(client.WaitJob(ofCall, nil))} {
			if status.Code(err) != codes.InvalidArgument || strings.Contains(err.Error(), "secret") {
				t.Errorf("%s: %v", key, err)
			}
		}
	}
	equal(t, len(fake.Calls()), 0)
}

func TestInterceptorsAndTheTokenProviderRunForEachAttempt(t *testing.T) {
	unary := func(ctx context.Context, method string, request, response any, conn *grpc.ClientConn, next grpc.UnaryInvoker, options ...grpc.CallOption) error {
		return next(metadata.AppendToOutgoingContext(ctx, "traceparent", "unary"), method, request, response, conn, options...)
	}
	stream := func(ctx context.Context, kind *grpc.StreamDesc, conn *grpc.ClientConn, method string, next grpc.Streamer, options ...grpc.CallOption) (grpc.ClientStream, error) {
		return next(metadata.AppendToOutgoingContext(ctx, "traceparent", "stream"), kind, conn, method, options...)
	}
	fake, client := fakeWith(t, ampgateway.Options{
		TokenProvider: countingTokens(),
		DialOptions:   []grpc.DialOption{grpc.WithChainUnaryInterceptor(unary), grpc.WithChainStreamInterceptor(stream)},
	})
	fake.Fail("GetJob", drained)
	fake.Reply("GetJob", &v1.GetJobResponse{})
	fake.Fail("WatchJob", expired)
	fake.Reply("WatchJob")
	must(t, errorOf(client.GetJob(ctx, nil)))
	must(t, errorOf(client.WaitJob(ctx, nil)))
	equal(t, sent(fake, "traceparent"), []string{"unary", "unary", "stream", "stream"})
	equal(t, sent(fake, "authorization"), []string{"Bearer t1", "Bearer t2", "Bearer t3", "Bearer t4"})
}

func TestAFailingTokenProviderSendsNothing(t *testing.T) {
	cause := errors.New("the vault is sealed")
	fake, client := fakeWith(t, ampgateway.Options{
		TokenProvider:       func(context.Context) (string, error) { return "", cause },
		TokenRenewalTimeout: time.Millisecond,
	})
	for _, err := range []error{errorOf(client.StopJob(ctx, nil)), errorOf(client.WaitJob(ctx, nil))} {
		failsWith(t, err, "TOKEN_UNAVAILABLE")
		equal(t, errors.Is(err, cause), true)
	}
	equal(t, len(fake.Calls()), 0)
}

func TestAStreamWaitsOnlyForATokenThatMayBeRenewed(t *testing.T) {
	invalid := &ampgateway.Error{Code: codes.Unauthenticated, Reason: "TOKEN_INVALID"}
	for name, test := range map[string]struct {
		options   ampgateway.Options
		responded bool
		refusal   *ampgateway.Error
		want      string
	}{
		"expired":      {ampgateway.Options{TokenProvider: countingTokens()}, false, expired, ""},
		"once worked":  {ampgateway.Options{TokenProvider: countingTokens()}, true, invalid, ""},
		"never worked": {ampgateway.Options{TokenProvider: countingTokens()}, false, invalid, "TOKEN_INVALID"},
		"fixed":        {ampgateway.Options{Token: "t"}, true, expired, "TOKEN_EXPIRED"},
		"turned off":   {ampgateway.Options{TokenProvider: countingTokens(), TokenRenewalTimeout: -1}, true, expired, "TOKEN_EXPIRED"},
	} {
		t.Run(name, func(t *testing.T) {
			fake, client := fakeWith(t, test.options)
			if test.responded {
				fake.Fail("WatchJob", test.refusal, &v1.WatchJobResponse{})
			}
			fake.Fail("WatchJob", test.refusal)
			fake.Reply("WatchJob")
			failsWith(t, errorOf(client.WaitJob(ctx, nil)), test.want)
		})
	}
}

func TestReadsAreNoOlderThanTheLastChangeOfAWatch(t *testing.T) {
	fake, client := fakeWith(t, ampgateway.Options{})
	fake.Reply("WatchDatasets", batch("eu"), batch("eu", dataset("eu", "acme/eth", hashA)))
	for range 3 {
		fake.Reply("GetDataset", &v1.GetDatasetResponse{})
	}
	for _, err := range client.WatchDatasets(ctx, nil).All() {
		must(t, err)
		must(t, errorOf(client.GetDataset(ctx, nil)))
	}
	must(t, errorOf(client.GetDataset(ampgateway.NoCache(ctx), nil)))
	got := sent(fake, "cache-control")
	got[2] = strings.TrimRight(got[2], "0123456789.")
	equal(t, got, []string{"", "", "max-age=", "no-cache"})
}
