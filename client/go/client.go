// Package ampgateway is a client for amp-gateway. It adds to the generated stubs what they cannot
// give: credentials, safe retries, streams that resume, lists over all pages, and typed errors.
package ampgateway

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"math"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/keepalive"

	v1 "amp-gateway/gen/amp/gateway/v1"
)

var errClosed = errors.New("the client was closed")

// Client has a method for each RPC. Many goroutines may share it.
//
// Lists, watches, waits and ApplyProject have methods of their own. The embedded stubs give the
// rest, and single pages: client.JobServiceClient.ListJobs.
type Client struct {
	v1.ConfigMapServiceClient
	v1.DatasetServiceClient
	v1.FleetServiceClient
	v1.JobServiceClient
	v1.ManifestServiceClient
	v1.ProjectServiceClient
	v1.ProviderServiceClient
	v1.TableServiceClient

	transport      *transport
	onRetry        func(*Error, time.Duration)
	renewalTimeout time.Duration // Zero if no token can be renewed.
}

// Connect checks the options and reads their files. The first call makes the connection.
// The target is HOST:PORT, or unix:PATH.
func Connect(target string, options Options) (*Client, error) {
	if target == "" || strings.HasPrefix(target, "http://") || strings.HasPrefix(target, "https://") {
		return nil, errors.New("the gateway's address must be HOST:PORT, with no scheme")
	}
	if options.HeartbeatTimeout < 0 {
		return nil, errors.New("HeartbeatTimeout must not be negative")
	}
	headers, err := options.headers()
	if err != nil {
		return nil, err
	}
	credentials, err := options.credentialSource(target, headers.hasToken())
	if err != nil {
		return nil, err
	}
	t := &transport{
		target:           target,
		headers:          headers,
		heartbeatTimeout: cmp.Or(options.HeartbeatTimeout, 45*time.Second),
	}
	t.lifetime, t.end = context.WithCancel(context.Background())
	t.connections.calls = map[*grpc.ClientConn]int{}
	dialOptions := slices.Clone(options.DialOptions)
	t.connections.open = func() (*grpc.ClientConn, error) {
		return grpc.NewClient(target, append([]grpc.DialOption{
			grpc.WithTransportCredentials(credentials()),
			// A policy from DNS could make gRPC repeat a write.
			grpc.WithDisableServiceConfig(),
			// An HTTPS_PROXY that is set for the web should not catch the gateway's traffic.
			grpc.WithNoProxy(),
			grpc.WithStatsHandler(deliveryTracker{}),
			grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 30 * time.Second, Timeout: 20 * time.Second}),
			// gRPC repeats a refused stream only if the request fits its retry buffer.
			grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32), grpc.MaxRetryRPCBufferSize(math.MaxInt32)),
		}, dialOptions...)...)
	}
	if options.OnRetry == nil {
		options.OnRetry = func(cause *Error, delay time.Duration) {
			slog.Warn("reconnecting to amp-gateway", "cause", cause.Error(), "delay", delay)
		}
	}
	return &Client{
		ConfigMapServiceClient: v1.NewConfigMapServiceClient(t),
		DatasetServiceClient:   v1.NewDatasetServiceClient(t),
		FleetServiceClient:     v1.NewFleetServiceClient(t),
		JobServiceClient:       v1.NewJobServiceClient(t),
		ManifestServiceClient:  v1.NewManifestServiceClient(t),
		ProjectServiceClient:   v1.NewProjectServiceClient(t),
		ProviderServiceClient:  v1.NewProviderServiceClient(t),
		TableServiceClient:     v1.NewTableServiceClient(t),
		transport:              t,
		onRetry:                options.OnRetry,
		renewalTimeout:         options.renewalTimeout(),
	}, nil
}

// Close cancels the client's calls and watches, and closes its catalogs. It returns nil.
func (c *Client) Close() error {
	c.transport.end()
	c.transport.connections.close()
	return nil
}
