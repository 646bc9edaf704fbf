package ampgateway

// Whether to try again after a failure, and when.

import (
	"context"
	"math/rand/v2"
	"time"

	"google.golang.org/grpc/codes"
)

const (
	// As in the gateway's service_config.json.
	maxCallAttempts  = 4
	firstCallBackoff = 200 * time.Millisecond
	maxCallBackoff   = 2 * time.Second

	firstWatchBackoff = 100 * time.Millisecond
	maxWatchBackoff   = 10 * time.Second
)

// callAttempts is the policy of a call that is safe to repeat: a few attempts.
type callAttempts struct {
	made    int
	ceiling time.Duration
}

func (a *callAttempts) delayAfter(failure *Error) (delay time.Duration, again bool) {
	a.made++
	// gRPC has itself repeated a refused stream once, with no delay.
	if failure.refused {
		a.made++
	}
	a.ceiling = max(firstCallBackoff, 2*a.ceiling)
	again = failure.Code == codes.Unavailable && a.made < maxCallAttempts && failure.RetryDelay <= maxCallBackoff
	return backoff(a.ceiling, failure), again
}

// reconnects is the policy of a stream that resumes: any number of attempts.
type reconnects struct {
	renewalTimeout time.Duration

	responded bool
	// Both count from the last response.
	ceiling           time.Duration
	firstTokenRefusal time.Time
}

func (r *reconnects) noteResponse() {
	r.responded, r.ceiling, r.firstTokenRefusal = true, 0, time.Time{}
}

func (r *reconnects) delayAfter(failure *Error) (delay time.Duration, again bool) {
	switch failure.Code {
	// The gateway cancels a reader that has taken nothing for too long.
	case codes.Unavailable, codes.Canceled:
		again = true
	case codes.ResourceExhausted:
		again = failure.Reason != "REQUEST_TOO_LARGE" && failure.Reason != "REPLY_TOO_LARGE"
	case codes.Unauthenticated:
		return r.delayForToken(failure)
	}
	return r.nextDelay(failure), again
}

// A token that never worked, and has not merely expired, is a mistake that waiting would hide.
func (r *reconnects) delayForToken(failure *Error) (delay time.Duration, again bool) {
	if !r.responded && failure.Reason != "TOKEN_EXPIRED" && failure.Reason != "TOKEN_UNAVAILABLE" {
		return 0, false
	}
	if r.firstTokenRefusal.IsZero() {
		r.firstTokenRefusal = time.Now()
	}
	left := r.renewalTimeout - time.Since(r.firstTokenRefusal)
	return min(r.nextDelay(failure), left), left > 0
}

func (r *reconnects) nextDelay(failure *Error) time.Duration {
	r.ceiling = min(max(firstWatchBackoff, 2*r.ceiling), maxWatchBackoff)
	return backoff(r.ceiling, failure)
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
