#include "server/project/writes.h"

#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "server/amp/datasets.h"
#include "server/amp/deployment.h"
#include "server/amp/jobs.h"
#include "server/amp/latest.h"
#include "server/amp/rules/version.h"
#include "server/call/error.h"
#include "server/call/reasons.h"
#include "server/json/writer.h"
#include "server/operations/impact.h"
#include "server/project/drift.h"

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

}  // namespace

Task<std::string> Register(Rpcs rpcs, std::string name, const WantedDataset& dataset, Pins pins,
                           std::string known_hash) {
  if (known_hash.empty() && dataset.spec.manifest_json().empty()) {
    v1::RegisterDerivedDatasetRequest request;
    request.set_dataset(name);
    const Content& content = dataset.content;
    request.mutable_tables()->insert(content.sql_by_table.begin(), content.sql_by_table.end());
    for (const auto& [alias, pin] : pins) (*request.mutable_dependencies())[alias] = pin.ToString();
    request.set_functions_json(content.functions_json);
    request.set_table_options_json(dataset.table_options_json);
    const auto response = co_await Try(rpcs.Run<v1::RegisterDerivedDatasetResponse>(request));
    co_return response.dataset().manifest_hash();
  }
  v1::RegisterDatasetRequest request;
  request.set_dataset(name);
  if (known_hash.empty()) {
    request.set_manifest_json(
        co_await Try(WithPins(rpcs.upstream, dataset.spec.manifest_json(), pins)));
  } else {
    request.set_manifest_hash(known_hash);
  }
  const auto response = co_await Try(rpcs.Run<v1::RegisterDatasetResponse>(request));
  co_return response.dataset().manifest_hash();
}

Task<void> StartJob(Rpcs rpcs, const WantedDataset& dataset, const Observed& observed,
                    v1::ProjectStep& step) {
  const amp::DatasetRef pinned = dataset.ref.At(step.manifest_hash());
  const amp::SyncOptions& sync = *dataset.sync;
  const operations::Lock lock =
      co_await Try(rpcs.operation.LockManifest(rpcs.upstream, pinned.revision));
  co_await Try(rpcs.loader().Refresh(rpcs.upstream, pinned));
  const v1::Job* job = rpcs.held().OwnSyncJob(pinned);
  const std::string why_again =
      job == nullptr ? ""
                     : WhyStartAgain(rpcs.held(), *job, rpcs.upstream.controller->AmpTime(),
                                     [](const std::string&) { return true; });
  const v1::ProjectAction needed =
      DecideJob(sync, job, /*published=*/false, observed.dead_workers, why_again).action;
  if (job != nullptr) *step.mutable_job() = amp::RefOf(*job);
  if (needed == v1::PROJECT_ACTION_UNSPECIFIED) co_return absl::OkStatus();

  // A job that the plan did not mean to stop is left for the deploy's guards to report.
  if (needed == v1::PROJECT_ACTION_RESTART && step.action() == v1::PROJECT_ACTION_RESTART) {
    v1::RestartJobRequest request;
    request.mutable_job()->set_id(job->id());
    request.set_worker_id(sync.worker_id);
    amp::SetOptions(sync, *request.mutable_options());
    co_return (co_await rpcs.Run<v1::RestartJobResponse>(request)).status();
  }

  if (FindSharedJob(rpcs.held(), dataset, pinned.revision) == nullptr) {
    v1::DeployDatasetRequest request;
    request.set_dataset(pinned.ToString());
    amp::SetOptions(sync, request);
    const auto deployed = co_await rpcs.Run<v1::DeployDatasetResponse>(request);
    if (deployed.ok() && deployed->has_sync_job()) *step.mutable_job() = deployed->sync_job();
    // The deploy has looked again, and may have found such a job.
    if (!call::HasReason(deployed.status(), reason::kManifestInUse)) co_return deployed.status();
  }
  const v1::Job* shared = FindSharedJob(rpcs.held(), dataset, pinned.revision);
  step.set_outcome(shared ? DescribeSharedJob(*shared, rpcs.caller())
                          : "another name's job fills its tables");
  step.clear_job();
  co_return absl::OkStatus();
}

Task<void> CheckPublish(Rpcs rpcs, const WantedDataset& dataset, const v1::ProjectStep& step) {
  if (step.replaced_hash().empty()) co_return absl::OkStatus();
  v1::RegisterDatasetRequest request;
  request.set_dataset(dataset.ref.At(step.version()).ToString());
  request.set_manifest_hash(step.manifest_hash());
  request.set_replace(true);
  request.set_validate_only(true);
  const v1::Impact impact = (co_await Try(rpcs.Run<v1::RegisterDatasetResponse>(request))).impact();
  if (!impact.needs_force()) co_return absl::OkStatus();
  co_return rpcs.upstream.Error(
      absl::StatusCode::kFailedPrecondition, reason::kWouldBreak,
      absl::StrCat("protect_readers is set. ", operations::Objection(impact),
                   " No job was started."));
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
      highest.manifest_hash() != observed.held.HashOf(dataset.ref.At(highest.version()))) {
    co_return changed(highest.version());
  }
  const bool as_planned = plan.moves_latest() &&
                          now.latest_hash() == observed.held.VersionsOf(dataset.name).latest_hash();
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
