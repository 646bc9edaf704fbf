package ampgateway

import (
	"context"
	"iter"
	"slices"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"

	v1 "amp-gateway/gen/amp/gateway/v1"
)

// Watch is a stream that resumes by itself. One goroutine at a time may range over [Watch.All].
type Watch[R any] struct {
	client *Client
	ctx    context.Context
	method string
	// Sending it again goes on after the last response.
	request proto.Message
	// Moves request past a response, takes out of that what the reader has had already, and reports
	// whether it is the last.
	advance func(*R) (last bool)
	// If set, it runs before each new stream.
	prepare func()
	// Decides whether to reconnect, and when. By default it is that of reconnects.
	delayAfter func(*Error) (delay time.Duration, again bool)
	reconnects reconnects
	onRetry    func(*Error, time.Duration)

	token     atomic.Value
	finished  bool
	cancelled atomic.Bool
}

func newWatch[R any](ctx context.Context, c *Client, method string, request proto.Message, advance func(*R) bool) *Watch[R] {
	w := &Watch[R]{client: c, ctx: ctx, method: method, request: request, advance: advance, onRetry: c.onRetry}
	w.reconnects.renewalTimeout = c.renewalTimeout
	w.delayAfter = w.reconnects.delayAfter
	w.keepToken()
	return w
}

func (w *Watch[R]) keepToken() {
	if request, ok := w.request.(interface{ GetResumeToken() string }); ok {
		w.token.Store(request.GetResumeToken())
	}
}

// ResumeToken resumes after the last response that you were given. WatchDatasets has none.
func (w *Watch[R]) ResumeToken() string {
	token, _ := w.token.Load().(string)
	return token
}

// Cancelled tells a loop that ended because its context was cancelled, or its client closed, from
// one whose stream finished.
func (w *Watch[R]) Cancelled() bool { return w.cancelled.Load() }

// All connects, and gives each response, heartbeats included. An error comes last, and is one that
// reconnecting would not cure, or the context's deadline. Cancelling ends the loop with no error.
// After a break, a later loop goes on with the next response.
func (w *Watch[R]) All() iter.Seq2[*R, error] {
	return func(yield func(*R, error) bool) {
		ctx, unbind := w.client.transport.bind(w.ctx)
		defer unbind(nil)
		var left, interrupted bool
		receive := func(response *R) bool {
			if interrupted = ctx.Err() != nil; interrupted {
				return false
			}
			w.reconnects.noteResponse()
			w.finished = w.advance(response)
			w.keepToken()
			left = !yield(response, nil)
			return !left && !w.finished
		}
		for !w.finished {
			if w.prepare != nil {
				w.prepare()
			}
			failure := stream(ctx, w.client.transport, w.method, w.request, receive)
			if interrupted {
				failure = contextError(ctx)
			}
			if failure == nil {
				w.finished = w.finished || !left
				return
			}
			if delay, again := w.delayAfter(failure); again && ctx.Err() == nil && w.client.transport.lifetime.Err() == nil {
				w.onRetry(failure, delay)
				if sleep(ctx, delay) {
					continue
				}
				failure = &Error{Code: contextError(ctx).Code, Message: "timed out while reconnecting: " + failure.Message}
			}
			if ctx.Err() == context.Canceled || w.client.transport.lifetime.Err() != nil {
				w.cancelled.Store(true)
			} else {
				yield(nil, failure)
			}
			return
		}
	}
}

func keepIfSet[T comparable](kept *T, value T) {
	var unset T
	if value != unset {
		*kept = value
	}
}

// WatchJob gives each event of a job once and in order, until the job settles.
func (c *Client) WatchJob(ctx context.Context, request *v1.WatchJobRequest) *Watch[v1.WatchJobResponse] {
	request = copyOf(request)
	return newWatch(ctx, c, v1.JobService_WatchJob_FullMethodName, request, func(response *v1.WatchJobResponse) bool {
		keepIfSet(&request.ResumeToken, response.ResumeToken)
		return false
	})
}

// WatchSync follows a dataset's data until the request's condition is reached.
func (c *Client) WatchSync(ctx context.Context, request *v1.WatchSyncRequest) *Watch[v1.WatchSyncResponse] {
	request = copyOf(request)
	return newWatch(ctx, c, v1.DatasetService_WatchSync_FullMethodName, request, func(response *v1.WatchSyncResponse) bool {
		keepIfSet(&request.ResumeToken, response.ResumeToken)
		return response.Reached
	})
}

// WatchJobs follows many jobs. It leaves out the events that a reconnection repeats.
func (c *Client) WatchJobs(ctx context.Context, request *v1.WatchJobsRequest) *Watch[v1.WatchJobsResponse] {
	request = copyOf(request)
	// The last event's id, by controller and job.
	lastIDs := map[string]map[int64]int64{}
	return newWatch(ctx, c, v1.JobService_WatchJobs_FullMethodName, request, func(response *v1.WatchJobsResponse) bool {
		keepIfSet(&request.ResumeToken, response.ResumeToken)
		for _, state := range response.Controllers {
			if state.Reset_ {
				delete(lastIDs, state.Controller)
			}
		}
		for _, change := range response.Changes {
			controller, job := change.Job.GetController(), change.Job.GetId()
			if lastIDs[controller] == nil {
				lastIDs[controller] = map[int64]int64{}
			}
			last := lastIDs[controller]
			change.Events = slices.DeleteFunc(change.Events, func(event *v1.JobEvent) bool { return event.Id <= last[job] })
			if change.Deleted {
				delete(last, job)
			} else if len(change.Events) > 0 {
				last[job] = change.Events[len(change.Events)-1].Id
			}
		}
		return false
	})
}
