#pragma once

// Which response each request has. The messages' comments in the .proto files are the reference.

#include <utility>

#include "amp/gateway/v1/config_map_service.pb.h"
#include "amp/gateway/v1/dataset_service.pb.h"
#include "amp/gateway/v1/fleet_service.pb.h"
#include "amp/gateway/v1/job_service.pb.h"
#include "amp/gateway/v1/manifest_service.pb.h"
#include "amp/gateway/v1/project_service.pb.h"
#include "amp/gateway/v1/provider_service.pb.h"
#include "amp/gateway/v1/table_service.pb.h"

namespace amp::gateway {
namespace internal {

// One line for each RPC that is not a stream. These are never defined.

v1::ListConfigMapsResponse Answer(const v1::ListConfigMapsRequest&);
v1::GetConfigMapResponse Answer(const v1::GetConfigMapRequest&);
v1::PutConfigMapResponse Answer(const v1::PutConfigMapRequest&);
v1::UpdateConfigMapResponse Answer(const v1::UpdateConfigMapRequest&);
v1::DeleteConfigMapResponse Answer(const v1::DeleteConfigMapRequest&);

v1::ListDatasetsResponse Answer(const v1::ListDatasetsRequest&);
v1::ListDatasetVersionsResponse Answer(const v1::ListDatasetVersionsRequest&);
v1::GetDatasetResponse Answer(const v1::GetDatasetRequest&);
v1::GetDatasetManifestResponse Answer(const v1::GetDatasetManifestRequest&);
v1::DescribeDatasetResponse Answer(const v1::DescribeDatasetRequest&);
v1::GetDatasetLineageResponse Answer(const v1::GetDatasetLineageRequest&);
v1::GetDatasetStatsResponse Answer(const v1::GetDatasetStatsRequest&);
v1::ListDatasetJobsResponse Answer(const v1::ListDatasetJobsRequest&);
v1::AnalyzeSchemaResponse Answer(const v1::AnalyzeSchemaRequest&);
v1::RegisterDatasetResponse Answer(const v1::RegisterDatasetRequest&);
v1::RegisterDerivedDatasetResponse Answer(const v1::RegisterDerivedDatasetRequest&);
v1::AddTablesResponse Answer(const v1::AddTablesRequest&);
v1::DeployDatasetResponse Answer(const v1::DeployDatasetRequest&);
v1::RestoreDatasetResponse Answer(const v1::RestoreDatasetRequest&);
v1::RestoreTableResponse Answer(const v1::RestoreTableRequest&);
v1::DeleteDatasetVersionResponse Answer(const v1::DeleteDatasetVersionRequest&);
v1::DeleteDatasetResponse Answer(const v1::DeleteDatasetRequest&);
v1::WaitSyncResponse Answer(const v1::WaitSyncRequest&);

v1::ListControllersResponse Answer(const v1::ListControllersRequest&);
v1::ListWorkersResponse Answer(const v1::ListWorkersRequest&);
v1::GetWorkerResponse Answer(const v1::GetWorkerRequest&);
v1::DrainWorkerResponse Answer(const v1::DrainWorkerRequest&);
v1::ListDatasetHealthResponse Answer(const v1::ListDatasetHealthRequest&);
v1::ListSyncStatesResponse Answer(const v1::ListSyncStatesRequest&);
v1::CompareDatasetResponse Answer(const v1::CompareDatasetRequest&);
v1::DiagnoseSyncResponse Answer(const v1::DiagnoseSyncRequest&);
v1::WhoAmIResponse Answer(const v1::WhoAmIRequest&);

v1::ListJobsResponse Answer(const v1::ListJobsRequest&);
v1::GetJobResponse Answer(const v1::GetJobRequest&);
v1::GetJobProgressResponse Answer(const v1::GetJobProgressRequest&);
v1::ListJobEventsResponse Answer(const v1::ListJobEventsRequest&);
v1::GetJobEventResponse Answer(const v1::GetJobEventRequest&);
v1::CreateJobResponse Answer(const v1::CreateJobRequest&);
v1::StopJobResponse Answer(const v1::StopJobRequest&);
v1::RestartJobResponse Answer(const v1::RestartJobRequest&);
v1::DeleteJobResponse Answer(const v1::DeleteJobRequest&);
v1::DeleteJobsResponse Answer(const v1::DeleteJobsRequest&);
v1::WaitJobResponse Answer(const v1::WaitJobRequest&);

v1::ListManifestsResponse Answer(const v1::ListManifestsRequest&);
v1::GetManifestResponse Answer(const v1::GetManifestRequest&);
v1::ListManifestDatasetsResponse Answer(const v1::ListManifestDatasetsRequest&);
v1::RegisterManifestResponse Answer(const v1::RegisterManifestRequest&);
v1::DeleteManifestResponse Answer(const v1::DeleteManifestRequest&);
v1::PruneManifestsResponse Answer(const v1::PruneManifestsRequest&);

v1::PlanProjectResponse Answer(const v1::PlanProjectRequest&);
v1::CompileProjectResponse Answer(const v1::CompileProjectRequest&);
v1::GetProjectChecksResponse Answer(const v1::GetProjectChecksRequest&);
v1::ExportProjectResponse Answer(const v1::ExportProjectRequest&);
v1::RetireDatasetResponse Answer(const v1::RetireDatasetRequest&);

v1::ListProvidersResponse Answer(const v1::ListProvidersRequest&);
v1::GetProviderResponse Answer(const v1::GetProviderRequest&);
v1::PutProviderResponse Answer(const v1::PutProviderRequest&);
v1::DeleteProviderResponse Answer(const v1::DeleteProviderRequest&);

v1::ListRevisionsResponse Answer(const v1::ListRevisionsRequest&);
v1::GetRevisionResponse Answer(const v1::GetRevisionRequest&);
v1::CreateRevisionResponse Answer(const v1::CreateRevisionRequest&);
v1::ActivateRevisionResponse Answer(const v1::ActivateRevisionRequest&);
v1::DeactivateRevisionResponse Answer(const v1::DeactivateRevisionRequest&);
v1::PruneRevisionResponse Answer(const v1::PruneRevisionRequest&);
v1::TruncateRevisionResponse Answer(const v1::TruncateRevisionRequest&);
v1::RestoreRevisionResponse Answer(const v1::RestoreRevisionRequest&);
v1::DeleteRevisionResponse Answer(const v1::DeleteRevisionRequest&);
v1::GetFileResponse Answer(const v1::GetFileRequest&);

}  // namespace internal

// `ResponseTo<v1::GetJobRequest>` is `v1::GetJobResponse`.
template <typename Request>
using ResponseTo = decltype(internal::Answer(std::declval<Request>()));

// The RPC that takes this request, or null if it is not a request of the gateway's.
const google::protobuf::MethodDescriptor* FindMethod(const google::protobuf::Descriptor& request);

}  // namespace amp::gateway
