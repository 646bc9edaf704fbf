package ampgateway

import (
	"context"
	"iter"
	"slices"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	v1 "amp-gateway/gen/amp/gateway/v1"
)

// Page is a response of a list RPC.
type Page interface {
	GetNextPageToken() string
	GetUnreachable() []*v1.Unreachable
}

// Pages gives every page of a stub's list method. An error comes last, and is an
// [IncompleteListError] if a controller did not answer.
func Pages[Q proto.Message, P Page](ctx context.Context, list func(context.Context, Q, ...grpc.CallOption) (P, error), request Q) iter.Seq2[P, error] {
	return func(yield func(P, error) bool) {
		var none P
		var unreachable []*v1.Unreachable
		next := copyOf(request)
		for tokens := map[string]bool{}; !tokens[""]; {
			page, err := list(ctx, next)
			if err == nil && tokens[page.GetNextPageToken()] {
				err = &Error{Code: codes.Internal, Message: "the gateway repeated a page token"}
			}
			if err != nil {
				yield(none, err)
				return
			}
			tokens[page.GetNextPageToken()] = true
			fields := next.ProtoReflect()
			fields.Set(fields.Descriptor().Fields().ByName("page_token"), protoreflect.ValueOfString(page.GetNextPageToken()))
			// The gateway repeats a controller on every later page.
			for _, each := range page.GetUnreachable() {
				if !slices.ContainsFunc(unreachable, func(known *v1.Unreachable) bool { return known.Controller == each.Controller }) {
					unreachable = append(unreachable, each)
				}
			}
			if !yield(page, nil) {
				return
			}
		}
		if len(unreachable) > 0 {
			yield(none, &IncompleteListError{unreachable})
		}
	}
}

func rows[P, R any](pages iter.Seq2[P, error], of func(P) []*R) iter.Seq2[*R, error] {
	return func(yield func(*R, error) bool) {
		for page, err := range pages {
			if err != nil {
				yield(nil, err)
				return
			}
			for _, row := range of(page) {
				if !yield(row, nil) {
					return
				}
			}
		}
	}
}

// copyOf takes nil for an empty message, as the stubs do.
func copyOf[M proto.Message](message M) M {
	fresh := message.ProtoReflect().Type().New().Interface()
	proto.Merge(fresh, message)
	return fresh.(M)
}

// ListConfigMaps gives the rows of all [Pages].
func (c *Client) ListConfigMaps(ctx context.Context, request *v1.ListConfigMapsRequest) iter.Seq2[*v1.ConfigMap, error] {
	return rows(Pages(ctx, c.ConfigMapServiceClient.ListConfigMaps, request), (*v1.ListConfigMapsResponse).GetConfigMaps)
}

// ListDatasets gives the rows of all [Pages].
func (c *Client) ListDatasets(ctx context.Context, request *v1.ListDatasetsRequest) iter.Seq2[*v1.DatasetSummary, error] {
	return rows(Pages(ctx, c.DatasetServiceClient.ListDatasets, request), (*v1.ListDatasetsResponse).GetDatasets)
}

// ListDatasetVersions gives the rows of all [Pages].
func (c *Client) ListDatasetVersions(ctx context.Context, request *v1.ListDatasetVersionsRequest) iter.Seq2[*v1.DatasetVersion, error] {
	return rows(Pages(ctx, c.DatasetServiceClient.ListDatasetVersions, request), (*v1.ListDatasetVersionsResponse).GetVersions)
}

// ListDatasetJobs gives the rows of all [Pages].
func (c *Client) ListDatasetJobs(ctx context.Context, request *v1.ListDatasetJobsRequest) iter.Seq2[*v1.Job, error] {
	return rows(Pages(ctx, c.DatasetServiceClient.ListDatasetJobs, request), (*v1.ListDatasetJobsResponse).GetJobs)
}

// ListControllers gives the rows of all [Pages].
func (c *Client) ListControllers(ctx context.Context, request *v1.ListControllersRequest) iter.Seq2[*v1.Controller, error] {
	return rows(Pages(ctx, c.FleetServiceClient.ListControllers, request), (*v1.ListControllersResponse).GetControllers)
}

// ListWorkers gives the rows of all [Pages].
func (c *Client) ListWorkers(ctx context.Context, request *v1.ListWorkersRequest) iter.Seq2[*v1.Worker, error] {
	return rows(Pages(ctx, c.FleetServiceClient.ListWorkers, request), (*v1.ListWorkersResponse).GetWorkers)
}

// ListDatasetHealth gives the rows of all [Pages].
func (c *Client) ListDatasetHealth(ctx context.Context, request *v1.ListDatasetHealthRequest) iter.Seq2[*v1.DatasetHealth, error] {
	return rows(Pages(ctx, c.FleetServiceClient.ListDatasetHealth, request), (*v1.ListDatasetHealthResponse).GetDatasets)
}

// ListSyncStates gives the rows of all [Pages].
func (c *Client) ListSyncStates(ctx context.Context, request *v1.ListSyncStatesRequest) iter.Seq2[*v1.SyncState, error] {
	return rows(Pages(ctx, c.FleetServiceClient.ListSyncStates, request), (*v1.ListSyncStatesResponse).GetSyncStates)
}

// ListJobs gives the rows of all [Pages].
func (c *Client) ListJobs(ctx context.Context, request *v1.ListJobsRequest) iter.Seq2[*v1.Job, error] {
	return rows(Pages(ctx, c.JobServiceClient.ListJobs, request), (*v1.ListJobsResponse).GetJobs)
}

// ListJobEvents gives the rows of all [Pages].
func (c *Client) ListJobEvents(ctx context.Context, request *v1.ListJobEventsRequest) iter.Seq2[*v1.JobEvent, error] {
	return rows(Pages(ctx, c.JobServiceClient.ListJobEvents, request), (*v1.ListJobEventsResponse).GetEvents)
}

// ListManifests gives the rows of all [Pages].
func (c *Client) ListManifests(ctx context.Context, request *v1.ListManifestsRequest) iter.Seq2[*v1.ManifestSummary, error] {
	return rows(Pages(ctx, c.ManifestServiceClient.ListManifests, request), (*v1.ListManifestsResponse).GetManifests)
}

// ListManifestDatasets gives the rows of all [Pages].
func (c *Client) ListManifestDatasets(ctx context.Context, request *v1.ListManifestDatasetsRequest) iter.Seq2[*v1.ManifestDataset, error] {
	return rows(Pages(ctx, c.ManifestServiceClient.ListManifestDatasets, request), (*v1.ListManifestDatasetsResponse).GetDatasets)
}

// ListProviders gives the rows of all [Pages].
func (c *Client) ListProviders(ctx context.Context, request *v1.ListProvidersRequest) iter.Seq2[*v1.Provider, error] {
	return rows(Pages(ctx, c.ProviderServiceClient.ListProviders, request), (*v1.ListProvidersResponse).GetProviders)
}

// ListRevisions gives the rows of all [Pages].
func (c *Client) ListRevisions(ctx context.Context, request *v1.ListRevisionsRequest) iter.Seq2[*v1.Revision, error] {
	return rows(Pages(ctx, c.TableServiceClient.ListRevisions, request), (*v1.ListRevisionsResponse).GetRevisions)
}
