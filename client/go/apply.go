package ampgateway

import (
	"context"
	"maps"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"

	v1 "amp-gateway/gen/amp/gateway/v1"
)

// ApplyProject applies a project, and gives its plan with each step in its last state. It does so
// with an error too, if a plan had come. onResponse, which may be nil, sees the progress.
//
// An apply that is cut reconnects like a watch, and takes no step that its first plan lacked.
func (c *Client) ApplyProject(ctx context.Context, request *v1.ApplyProjectRequest, onResponse func(*v1.ApplyProjectResponse)) (*v1.ProjectPlan, error) {
	var result appliedPlan
	failure := drain(c.watchApply(ctx, request), func(response *v1.ApplyProjectResponse) {
		result.update(response)
		if onResponse != nil {
			onResponse(response)
		}
	})
	if failure == nil {
		return result.plan, nil
	}
	if failure.Reason == "HEARTBEAT_MISSED" {
		failure.Reason = "GATEWAY_UNREACHABLE"
	}
	return result.plan, typed(failure)
}

func (c *Client) watchApply(ctx context.Context, request *v1.ApplyProjectRequest) *Watch[v1.ApplyProjectResponse] {
	request = copyOf(request)
	if request.Checkpoints == nil {
		request.Checkpoints = map[string]string{}
	}
	var attemptResponded bool
	w := newWatch(ctx, c, v1.ProjectService_ApplyProject_FullMethodName, request, func(response *v1.ApplyProjectResponse) bool {
		attemptResponded = true
		maps.Copy(request.Checkpoints, response.Checkpoints)
		return false
	})
	w.prepare = func() { attemptResponded = false }
	var attempts callAttempts
	w.delayAfter = func(failure *Error) (time.Duration, bool) {
		// A write to Amp failed.
		if attemptResponded && failure.Controller != "" {
			return 0, false
		}
		// The gateway writes nothing before the first checkpoint, so until then an apply is a read.
		if len(request.Checkpoints) == 0 && failure.Code != codes.Unauthenticated {
			return attempts.delayAfter(failure)
		}
		return w.reconnects.delayAfter(failure)
	}
	return w
}

// appliedPlan is a plan whose steps follow the responses.
type appliedPlan struct {
	plan  *v1.ProjectPlan
	steps map[uint32]*v1.ProjectStep
}

func (p *appliedPlan) update(response *v1.ApplyProjectResponse) {
	if response.Plan != nil {
		p.plan, p.steps = copyOf(response.Plan), map[uint32]*v1.ProjectStep{}
		for _, dataset := range p.plan.Datasets {
			for _, step := range dataset.Steps {
				p.steps[step.Id] = step
			}
		}
		for _, leftover := range p.plan.Leftovers {
			if leftover.Step != nil {
				p.steps[leftover.Step.Id] = leftover.Step
			}
		}
	}
	for _, step := range response.Steps {
		if kept := p.steps[step.Id]; kept != nil {
			kept.Reset()
			proto.Merge(kept, step)
		}
	}
}
