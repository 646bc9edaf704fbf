package ampgateway_test

import (
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	ampgateway "amp-gateway"
	"amp-gateway/ampgatewaytest"
	v1 "amp-gateway/gen/amp/gateway/v1"
)

func planned() *v1.ApplyProjectResponse {
	return &v1.ApplyProjectResponse{
		Plan:        &v1.ProjectPlan{Datasets: []*v1.DatasetPlan{{Steps: []*v1.ProjectStep{{Id: 1}, {Id: 2}}}}},
		Checkpoints: map[string]string{"a": "1", "b": "1"},
	}
}

func TestACutApplyGoesOnWithItsCheckpoints(t *testing.T) {
	var retries []string
	fake, client := fakeWith(t, ampgateway.Options{
		TokenProvider: countingTokens(),
		OnRetry:       func(cause *ampgateway.Error, _ time.Duration) { retries = append(retries, cause.Reason) },
	})
	fake.Fail("ApplyProject", expired, planned())
	fake.Fail("ApplyProject", drained, &v1.ApplyProjectResponse{Steps: []*v1.ProjectStep{{Id: 1, Outcome: "one"}}, Checkpoints: map[string]string{"b": "2"}})
	// With no response, this is a failed read.
	fake.Fail("ApplyProject", &ampgateway.Error{Code: codes.Unavailable, Reason: "CONTROLLER_UNREACHABLE", Controller: "eu"})
	fake.Reply("ApplyProject", &v1.ApplyProjectResponse{Steps: []*v1.ProjectStep{{Id: 2, Outcome: "two"}, {Outcome: "not in the plan"}}})
	request := &v1.ApplyProjectRequest{}
	plan, err := client.ApplyProject(ctx, request, nil)
	must(t, err)
	steps := plan.Datasets[0].Steps
	equal(t, []string{steps[0].Outcome, steps[1].Outcome}, []string{"one", "two"})
	equal(t, retries, []string{"TOKEN_EXPIRED", "DRAINING", "CONTROLLER_UNREACHABLE"})
	equal(t, ampgatewaytest.Requests[*v1.ApplyProjectRequest](fake)[3].Checkpoints, map[string]string{"a": "1", "b": "2"})
	equal(t, len(request.Checkpoints), 0)
}

func TestAFailedWriteOrAChangedPlanEndsAnApply(t *testing.T) {
	for _, failure := range []*ampgateway.Error{
		{Code: codes.Unavailable, Reason: "CONTROLLER_UNREACHABLE", Controller: "eu"},
		{Code: codes.FailedPrecondition, Reason: "PLAN_CHANGED"},
	} {
		fake, client := fakeWith(t, ampgateway.Options{})
		fake.Fail("ApplyProject", failure, planned())
		plan, err := client.ApplyProject(ctx, nil, nil)
		failsWith(t, err, failure.Reason)
		equal(t, len(plan.GetDatasets()), 1)
	}
}

func TestAnApplyWithNoCheckpointIsTriedFourTimes(t *testing.T) {
	t.Parallel()
	fake, client := fakeWith(t, ampgateway.Options{})
	for range 5 {
		fake.Fail("ApplyProject", drained)
	}
	failsWith(t, errorOf(client.ApplyProject(ctx, nil, nil)), "DRAINING")
	equal(t, len(fake.Calls()), 4)
}
