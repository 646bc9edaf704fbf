package ampgateway

import (
	"context"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"

	v1 "amp-gateway/gen/amp/gateway/v1"
)

// drain reads a watch to its end. For a wait, being cancelled is a failure.
func drain[R any](watch *Watch[R], keep func(*R)) *Error {
	for response, err := range watch.All() {
		if err != nil {
			return err.(*Error)
		}
		keep(response)
	}
	if watch.Cancelled() {
		return &Error{Code: codes.Canceled, Message: "the call was cancelled"}
	}
	return nil
}

// WaitJob waits, across reconnections, until a job settles. That is not always success: read its status.
func (c *Client) WaitJob(ctx context.Context, request *v1.WaitJobRequest) (*v1.WaitJobResponse, error) {
	result := &v1.WaitJobResponse{}
	watch := c.WatchJob(ctx, &v1.WatchJobRequest{Job: request.GetJob(), SkipHistory: true, OmitProgress: true})
	if err := drain(watch, func(response *v1.WatchJobResponse) { keepIfSet(&result.Job, response.Job) }); err != nil {
		return nil, err
	}
	return result, nil
}

// WaitSync waits, across reconnections, until a dataset's data reaches the request's condition.
func (c *Client) WaitSync(ctx context.Context, request *v1.WaitSyncRequest) (*v1.WaitSyncResponse, error) {
	if request.GetUntil() == nil {
		return nil, invalid("a wait needs UntilBlock, UntilLag or UntilCompleted")
	}
	// The two requests have the same fields.
	watch := &v1.WatchSyncRequest{}
	encoded, err := proto.Marshal(request)
	if err == nil {
		err = proto.Unmarshal(encoded, watch)
	}
	if err != nil {
		return nil, invalid(err.Error())
	}
	result := &v1.WaitSyncResponse{}
	failure := drain(c.WatchSync(ctx, watch), func(response *v1.WatchSyncResponse) {
		keepIfSet(&result.Controller, response.Controller)
		keepIfSet(&result.Dataset, response.Dataset)
		keepIfSet(&result.Job, response.Job)
		keepIfSet(&result.Progress, response.Progress)
	})
	if failure != nil {
		return nil, failure
	}
	return result, nil
}

// DeployAndWait deploys a dataset once, and waits for the data of what it deployed. Of wait, it
// ignores the target. With no condition in wait, which may be nil, it waits until the job completes,
// so the deploy must have an end.
func (c *Client) DeployAndWait(ctx context.Context, deploy *v1.DeployDatasetRequest, wait *v1.WaitSyncRequest) (*v1.WaitSyncResponse, error) {
	wait = copyOf(wait)
	if wait.Until == nil {
		if deploy.GetEnd() == nil {
			return nil, invalid("a job with no end never completes: give an End, UntilBlock or UntilLag")
		}
		wait.Until = &v1.WaitSyncRequest_UntilCompleted{UntilCompleted: true}
	}
	deployed, err := c.DeployDataset(ctx, deploy)
	if err != nil {
		return nil, err
	}
	if deployed.SyncJob != nil {
		wait.Target = &v1.WaitSyncRequest_SyncJob{SyncJob: deployed.SyncJob}
	} else {
		name, _, _ := strings.Cut(deploy.Dataset, "@")
		wait.Target = &v1.WaitSyncRequest_Dataset{Dataset: name + "@" + deployed.ManifestHash}
		wait.Controller, wait.WaitForJob = deployed.Job.GetController(), true
	}
	return c.WaitSync(ctx, wait)
}
