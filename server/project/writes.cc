#include "server/project/writes.h"

#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "server/amp/datasets.h"
#include "server/amp/deploy_request.h"
#include "server/amp/deployment.h"
#include "server/amp/jobs.h"
#include "server/amp/latest.h"
#include "server/amp/version.h"
#include "server/call/error.h"
#include "server/call/reasons.h"
#include "server/json/writer.h"
#include "server/project/stop_jobs.h"

namespace ampgw::project {
namespace {

Task<std::string> WithPins(amp::Upstream upstream, const std::string& manifest_json, Pins pins) {
  if (pins.empty()) co_return manifest_json;
  const json::Document manifest =
      co_await Try(upstream.ParseDocument("the manifest", manifest_json));
  json::Object dependencies;
  for (const auto& [alias, pin] : pins) dependencies.String(alias, pin.ToString());
  json::Object pinned;
  for (const auto& [key, value] : manifest.root().Members()) {
    if (key != "dependencies") pinned.Raw(key, value.Json());
  }
  co_return pinned.Raw("dependencies", dependencies.Json()).Json();
}

v1::DeployDatasetRequest DeployRequest(const amp::DatasetRef& pinned,
                                       const amp::SyncOptions& sync) {
  v1::DeployDatasetRequest request;
  request.set_dataset(pinned.ToString());
  if (sync.end_block) request.set_end_block(*sync.end_block);
  if (sync.behind_head) request.set_behind_head(*sync.behind_head);
  request.set_concurrency(sync.concurrency);
  request.set_worker_id(sync.worker_id);
  request.set_verify(sync.verify);
  request.set_provider(sync.provider);
  if (sync.retry) *request.mutable_retry_strategy() = *sync.retry;
  return request;
}

}  // namespace

Task<std::string> Register(Rpcs rpcs, const WantedDataset& dataset, Pins pins,
                           std::string known_hash) {
  if (known_hash.empty() && dataset.spec.manifest_json().empty()) {
    v1::RegisterDerivedDatasetRequest request;
    request.set_dataset(dataset.name);
    const Content& content = dataset.content;
    request.mutable_tables()->insert(content.sql_by_table.begin(), content.sql_by_table.end());
    for (const auto& [alias, pin] : pins) (*request.mutable_dependencies())[alias] = pin.ToString();
    request.set_functions_json(content.functions_json);
    const auto response = co_await Try(rpcs.Run<v1::RegisterDerivedDatasetResponse>(request));
    co_return response.dataset().manifest_hash();
  }
  v1::RegisterDatasetRequest request;
  request.set_dataset(dataset.name);
  if (known_hash.empty()) {
    request.set_manifest_json(
        co_await Try(WithPins(rpcs.upstream, dataset.spec.manifest_json(), pins)));
  } else {
    request.set_manifest_hash(known_hash);
  }
  const auto response = co_await Try(rpcs.Run<v1::RegisterDatasetResponse>(request));
  co_return response.dataset().manifest_hash();
}

Task<void> StartJob(Rpcs rpcs, const WantedDataset& dataset, v1::ProjectStep& step) {
  const amp::DatasetRef pinned = dataset.ref.At(step.manifest_hash());
  const std::optional<v1::Job> job = co_await Try(amp::FindOwnSyncJob(rpcs.upstream, pinned));
  const v1::ProjectAction needed =
      DecideJob(*dataset.sync, job ? &*job : nullptr, /*published=*/false).action;
  if (job) *step.mutable_job() = amp::RefOf(*job);
  if (needed == v1::PROJECT_ACTION_UNSPECIFIED) co_return absl::OkStatus();

  // A job that the plan did not mean to stop is left for the deploy's guards to report.
  if (needed == v1::PROJECT_ACTION_RESTART && step.action() == v1::PROJECT_ACTION_RESTART) {
    co_await Try(amp::RehearseDeploy(rpcs.upstream, dataset.AsDataset(), *dataset.sync));
    co_await Try(
        StopJobs(rpcs, co_await Try(WithComposite(rpcs.upstream, pinned, std::vector{*job}))));
  }
  const absl::StatusOr<v1::DeployDatasetResponse> deployed =
      co_await rpcs.Run<v1::DeployDatasetResponse>(DeployRequest(pinned, *dataset.sync));
  // The plan could not know the hash. That job fills these tables too, so the wait follows it.
  if (call::HasReason(deployed.status(), reason::kManifestInUse)) {
    step.set_description("deploy: a job under another name already fills its tables");
    step.clear_job();
    co_return absl::OkStatus();
  }
  co_await Try(deployed.status());
  if (deployed->has_sync_job()) *step.mutable_job() = deployed->sync_job();
  co_return absl::OkStatus();
}

Task<void> CheckPublish(Rpcs rpcs, const WantedDataset& dataset, const v1::ProjectStep& step) {
  if (step.replaced_hash().empty()) co_return absl::OkStatus();
  v1::RegisterDatasetRequest request;
  request.set_dataset(dataset.ref.At(step.version()).ToString());
  request.set_manifest_hash(step.manifest_hash());
  request.set_replace(true);
  co_return co_await rpcs.CheckReaders<v1::RegisterDatasetResponse>(request, "No job was started.");
}

Task<void> CheckLatest(amp::Upstream upstream, const WantedDataset& dataset,
                       const Observed& observed, const v1::DatasetPlan& plan,
                       const v1::ProjectStep& step) {
  const auto versions = co_await amp::ListVersions(upstream.Fresh(), dataset.ref);
  if (absl::IsNotFound(versions.status())) co_return absl::OkStatus();
  const v1::ListDatasetVersionsResponse& now = *(co_await Try(versions));
  if (now.versions().empty() || !amp::MovesLatest(now, step.version(), step.manifest_hash())) {
    co_return absl::OkStatus();
  }
  const auto changed = [&](const std::string& version) {
    return upstream.Error(absl::StatusCode::kFailedPrecondition, reason::kPlanChanged,
                          absl::StrCat(dataset.ref.At(version).ToString(),
                                       " was published after the plan: plan again"));
  };
  // The versions and `latest` come from two requests, and either may be behind. Publish looks after
  // the step's own version.
  const v1::DatasetVersion& highest = now.versions(0);
  if (highest.version() != step.version() && highest.manifest_hash() != step.manifest_hash() &&
      highest.manifest_hash() != observed.HashOf(dataset.ref.At(highest.version()))) {
    co_return changed(highest.version());
  }
  const bool as_planned =
      plan.moves_latest() && now.latest_hash() == observed.VersionsOf(dataset.name).latest_hash();
  if (as_planned || now.latest() == step.version()) co_return absl::OkStatus();
  co_return changed(now.latest().empty() ? "latest" : now.latest());
}

Task<void> Publish(Rpcs rpcs, const WantedDataset& dataset, const v1::ProjectStep& step) {
  const amp::DatasetRef version = dataset.ref.At(step.version());
  v1::RegisterDatasetRequest request;
  request.set_dataset(version.ToString());
  request.set_manifest_hash(step.manifest_hash());
  if (!step.replaced_hash().empty()) {
    const std::string held = co_await Try(amp::HashOfVersion(rpcs.upstream, version));
    if (!held.empty() && held != step.replaced_hash() && held != step.manifest_hash()) {
      co_return rpcs.upstream.Error(absl::StatusCode::kFailedPrecondition, reason::kPlanChanged,
                                    absl::StrCat(version.ToString(), " has moved to manifest ",
                                                 held, " since the plan: plan again"));
    }
    request.set_replace(true);
  }
  co_return (co_await rpcs.Run<v1::RegisterDatasetResponse>(request)).status();
}

}  // namespace ampgw::project
