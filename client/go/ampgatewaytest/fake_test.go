package ampgatewaytest

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	ampgateway "amp-gateway"
	v1 "amp-gateway/gen/amp/gateway/v1"
)

// recorder keeps a fatal failure from the real test.
type recorder struct {
	testing.TB
	failure string
}

func (r *recorder) Fatalf(format string, args ...any) {
	r.failure = fmt.Sprintf(format, args...)
	runtime.Goexit()
}

func expectFatal(t *testing.T, want string, test func(testing.TB)) {
	t.Helper()
	r, done := &recorder{TB: t}, make(chan struct{})
	go func() {
		defer close(done)
		test(r)
	}()
	if <-done; !strings.Contains(r.failure, want) {
		t.Errorf("want %q, got %q", want, r.failure)
	}
}

func TestTheRealClientPagesAndRetriesAboveTheFake(t *testing.T) {
	fake := NewFake(t)
	fake.Reply("ListJobs", &v1.ListJobsResponse{Jobs: []*v1.Job{{Id: 1}}, NextPageToken: "next"})
	fake.Fail("ListJobs", &ampgateway.Error{Code: codes.Unavailable})
	fake.Reply("ListJobs", &v1.ListJobsResponse{Jobs: []*v1.Job{{Id: 2}}, Unreachable: []*v1.Unreachable{{Controller: "eu"}, {Controller: "us"}}})
	var got []string
	for job, err := range fake.Client.ListJobs(context.Background(), nil) {
		if failure := new(ampgateway.Error); errors.As(err, &failure) {
			got = append(got, fmt.Sprint(failure.Reason, failure.Metadata))
		} else {
			got = append(got, fmt.Sprint(job.Id))
		}
	}
	for _, request := range Requests[*v1.ListJobsRequest](fake) {
		got = append(got, request.PageToken)
	}
	if !slices.Equal(got, []string{"1", "2", "INCOMPLETE_LISTmap[controllers:eu,us]", "", "next", "next"}) {
		t.Errorf("%q", got)
	}
}

func TestAScriptedFailureArrivesWhole(t *testing.T) {
	fake := NewFake(t)
	fake.Fail("StopJob", &ampgateway.Error{Code: codes.Aborted, Reason: "BUSY", Message: "later", Controller: "eu", RetryDelay: time.Second})
	_, err := fake.Client.StopJob(context.Background(), nil)
	var got *ampgateway.Error
	if !errors.As(err, &got) || err.Error() != "Aborted BUSY: later" || got.Controller != "eu" || got.RetryDelay != time.Second {
		t.Errorf("%#v", err)
	}
	if _, err := fake.Client.StopJob(context.Background(), nil); status.Code(err) != codes.Unimplemented {
		t.Errorf("with no script left: %v", err)
	}
}

func TestAWrongScriptFailsTheTest(t *testing.T) {
	expectFatal(t, `no RPC named "GetJb"`, func(t testing.TB) { NewFake(t).Reply("GetJb") })
	expectFatal(t, "one response, not 0", func(t testing.TB) { NewFake(t).Reply("GetJob") })
	expectFatal(t, "not amp.gateway.v1.Job", func(t testing.TB) { NewFake(t).Reply("GetJob", &v1.Job{}) })
}
