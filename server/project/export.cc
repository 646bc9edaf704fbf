#include "server/project/export.h"

#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "server/amp/datasets.h"
#include "server/amp/jobs.h"
#include "server/amp/manifests.h"
#include "server/amp/retry.h"
#include "server/call/reasons.h"
#include "server/project/observed.h"

namespace ampgw::project {
namespace {

// By `namespace/name`, the version that `latest` is.
using Exported = std::map<std::string, amp::DatasetRef>;

// With only the options that are not the default. Unset if all are.
std::optional<v1::ProjectDeploy> DeployOf(const v1::Job* job) {
  v1::ProjectDeploy deploy;
  const bool wanted =
      job != nullptr && (amp::IsMeantToRun(*job) || job->status() == v1::JOB_STATUS_COMPLETED);
  if (!wanted) {
    deploy.set_disabled(true);
    return deploy;
  }
  if (job->has_end_block()) deploy.set_end_block(job->end_block());
  if (job->has_latest()) deploy.set_latest(true);
  if (job->has_behind_head()) deploy.set_behind_head(job->behind_head());
  const amp::SyncOptions options = amp::OptionsOf(*job);
  if (options.concurrency != 1) deploy.set_concurrency(options.concurrency);
  if (!options.verify.empty()) deploy.set_verify(options.verify);
  if (!options.provider.empty()) deploy.set_provider(options.provider);
  if (options.retry && amp::RetryJson(*options.retry) != amp::RetryJson({})) {
    *deploy.mutable_retry_strategy() = *options.retry;
    if (options.retry->strategy() == v1::RETRY_MODE_NONE) {
      deploy.mutable_retry_strategy()->clear_backoff();
    }
  }
  return deploy.ByteSizeLong() == 0 ? std::nullopt : std::optional(deploy);
}

// The dataset's name, if the reference stands for what is exported.
std::string DependencyText(const std::string& reference, const Observed& observed,
                           const Exported& exported) {
  const auto ref = amp::ParseDataset(reference, amp::RevisionRule::kRequired);
  if (!ref.ok()) return reference;
  const auto own = exported.find(ref->Dataset());
  const bool same = own != exported.end() && observed.HashOf(*ref) == observed.HashOf(own->second);
  return same ? ref->name : reference;
}

Task<void> ExportDataset(amp::Upstream upstream, amp::DatasetRef version, const Observed& observed,
                         const Exported& exported, v1::ProjectDataset& dataset) {
  const amp::DatasetRef pinned = version.At(observed.HashOf(version));
  const std::string text((co_await Try(amp::ManifestOf(upstream, pinned)))->json());
  const Content content = co_await Try(DecodeContent(upstream, text));
  dataset.set_name(version.name);
  dataset.set_version(version.revision);
  for (const auto& [alias, reference] : content.dependencies) {
    v1::ProjectDependency& dependency = *dataset.add_dependencies();
    dependency.set_alias(alias);
    dependency.set_dataset(DependencyText(reference, observed, exported));
  }
  if (content.derived() && !content.sql_by_table.empty() && content.settings.empty() &&
      content.unknown_settings.empty()) {
    for (const auto& [name, sql] : content.sql_by_table) {
      v1::ProjectTable& table = *dataset.add_tables();
      table.set_name(name);
      table.set_sql(sql);
    }
    if (content.functions_json != "{}") dataset.set_functions_json(content.functions_json);
  } else {
    dataset.set_manifest_json(text);
  }
  if (!content.has_tables_to_fill()) co_return absl::OkStatus();
  if (auto deploy = DeployOf(observed.OwnSyncJob(pinned))) *dataset.mutable_deploy() = *deploy;
  co_return absl::OkStatus();
}

}  // namespace

Task<v1::Project> Export(amp::Upstream upstream, std::string ns) {
  upstream = upstream.Fresh();
  std::vector<amp::DatasetRef> names;
  const auto catalog = co_await Try(amp::ListDatasets(upstream));
  for (const v1::DatasetSummary& summary : catalog->datasets()) {
    if (summary.namespace_() != ns) continue;
    names.push_back(co_await Try(
        amp::ParseDataset(absl::StrCat(ns, "/", summary.name()), amp::RevisionRule::kNone)));
  }
  const Observed observed = co_await Try(ObserveVersions(upstream, names));
  Exported exported;
  for (const amp::DatasetRef& name : names) {
    const v1::ListDatasetVersionsResponse& list = observed.VersionsOf(name.Dataset());
    if (list.versions().empty()) continue;
    exported[name.Dataset()] =
        name.At(list.latest().empty() ? list.versions(0).version() : list.latest());
  }
  if (exported.empty()) {
    co_return upstream.Error(absl::StatusCode::kNotFound, reason::kDatasetNotFound,
                             absl::StrCat("no dataset of namespace ", ns, " has a version"));
  }
  v1::Project project;
  project.set_namespace_(ns);
  std::vector<Task<void>> reads;
  reads.reserve(exported.size());
  for (const auto& [name, version] : exported) {
    reads.push_back(ExportDataset(upstream, version, observed, exported, *project.add_datasets()));
  }
  co_await Try(RunReads(std::move(reads)));
  co_return project;
}

}  // namespace ampgw::project
