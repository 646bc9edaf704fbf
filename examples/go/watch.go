package main

import (
	"context"
	"io"
	"log"
	"math/rand"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	v1 "example.com/deployer/gen/amp/gateway/v1"
)

const (
	firstBackoff = 200 * time.Millisecond
	maxBackoff   = 10 * time.Second
)

// watchJob passes each response to handle until the job settles, across broken streams, so that
// handle sees each event once. It keeps request.ResumeToken current.
func watchJob(ctx context.Context, request *v1.WatchJobRequest, handle func(*v1.WatchJobResponse)) error {
	backoff := firstBackoff
	for {
		err := watchOnce(ctx, request, func(response *v1.WatchJobResponse) {
			handle(response)
			request.ResumeToken = response.ResumeToken // Store it, to outlive this process too.
			backoff = firstBackoff
		})
		if !resumable(err) {
			return err
		}
		log.Printf("reconnecting: %s", status.Convert(err).Message())
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(time.Duration(rand.Int63n(int64(backoff)))):
		}
		if backoff *= 2; backoff > maxBackoff {
			backoff = maxBackoff
		}
	}
}

// The gateway's own errors have details. Internal with none is a proxy that lost its replica.
func resumable(err error) bool {
	code := status.Code(err)
	return code == codes.Unavailable || code == codes.ResourceExhausted ||
		code == codes.Internal && len(status.Convert(err).Details()) == 0
}

// watchOnce reads one stream, on a new connection since the last one may be dead without a sign.
// Silence is Unavailable.
func watchOnce(ctx context.Context, request *v1.WatchJobRequest, handle func(*v1.WatchJobResponse)) error {
	conn, err := connect()
	if err != nil {
		return err
	}
	defer conn.Close()
	streamCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	watchdog := time.AfterFunc(*heartbeatTimeout, cancel)
	defer watchdog.Stop()

	stream, err := v1.NewJobServiceClient(conn).WatchJob(streamCtx, request)
	for err == nil {
		var response *v1.WatchJobResponse
		if response, err = stream.Recv(); err == nil {
			watchdog.Stop() // A slow handler is not a silent gateway.
			handle(response)
			watchdog.Reset(*heartbeatTimeout)
		}
	}
	switch {
	case err == io.EOF:
		return nil
	case streamCtx.Err() != nil && ctx.Err() == nil:
		return status.Error(codes.Unavailable, "no heartbeat")
	default:
		return err
	}
}
