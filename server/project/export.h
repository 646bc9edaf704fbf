// From what a controller holds to a project whose plan is empty.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "amp/gateway/v1/project_service.pb.h"
#include "server/amp/upstream.h"
#include "server/inventory/loader.h"

namespace ampgw::project {

// NOT_FOUND if no dataset of the namespace has a version. `ns` is valid.
Task<v1::ExportProjectResponse> Export(amp::Upstream upstream, std::string ns);

// By `namespace/name`, the version that `latest` is.
using Exported = std::map<std::string, amp::DatasetRef>;
// Reads the namespace's versions, and all jobs and tables. `loader` must outlive the task.
Task<Exported> ReadLatest(inventory::Loader& loader, amp::Upstream upstream, std::string ns);

// Sets the dataset's content and dependencies to those of `pinned`. A dependency that `is_own` is
// written as a dataset of the project. `dataset` must outlive the task.
Task<void> ExportContent(amp::Upstream upstream, amp::DatasetRef pinned,
                         std::function<bool(const amp::DatasetRef&)> is_own,
                         v1::ProjectDataset& dataset);
// Sets those of the job's options that are not the default. With no job, it is not deployed.
void ExportDeploy(const v1::Job* job, const call::Caller& caller, v1::ProjectDataset& dataset);

}  // namespace ampgw::project
