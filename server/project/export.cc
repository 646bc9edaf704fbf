#include "server/project/export.h"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "server/amp/datasets.h"
#include "server/amp/jobs.h"
#include "server/amp/manifests.h"
#include "server/amp/rules/sync_options.h"
#include "server/call/reasons.h"
#include "server/inventory/loader.h"

namespace ampgw::project {
namespace {

Task<void> ExportDataset(amp::Upstream upstream, amp::DatasetRef version,
                         const inventory::Inventory& held, const Exported& exported,
                         v1::ProjectDataset& dataset) {
  const amp::DatasetRef pinned = version.At(held.HashOf(version));
  const auto is_own = [&](const amp::DatasetRef& source) {
    const auto own = exported.find(source.Dataset());
    return own != exported.end() && held.HashOf(source) == held.HashOf(own->second);
  };
  dataset.set_name(version.name);
  dataset.set_version(version.revision);
  co_await Try(ExportContent(upstream, pinned, is_own, dataset));
  if (!(co_await Try(inventory::ContentOf(upstream, pinned)))->has_tables_to_fill())
    co_return absl::OkStatus();
  const v1::Job* job = held.WriterOf(pinned.revision);
  const bool wanted =
      job != nullptr && (amp::IsMeantToRun(*job) || job->status() == v1::JOB_STATUS_COMPLETED);
  ExportDeploy(wanted ? job : nullptr, upstream.call.caller(), dataset);
  co_return absl::OkStatus();
}

// The namespace's jobs that run for something else than the exported manifests.
std::vector<std::string> LeftOut(const inventory::Inventory& held, const std::string& ns,
                                 const Exported& exported) {
  std::vector<std::string> lines;
  for (const auto& [hash, entry] : held.entries()) {
    for (const auto& [id, job] : entry.jobs) {
      const amp::DatasetRef pinned = inventory::RefTo(job.dataset(), hash);
      const auto own = exported.find(job.dataset());
      if (pinned.ns != ns || !amp::IsSyncJob(job) || amp::IsSettled(job.status()) ||
          (own != exported.end() && held.HashOf(own->second) == hash)) {
        continue;
      }
      const std::vector<std::string> versions = held.VersionsHolding(pinned);
      lines.push_back(absl::StrCat(
          versions.empty() ? pinned.At(amp::ShortHash(hash)).ToString() + " has no version"
                           : pinned.At(versions.front()).ToString() + " is not latest",
          " (job ", id, " is ", job.status_text(), ")"));
    }
  }
  std::sort(lines.begin(), lines.end());
  return lines;
}

}  // namespace

void ExportDeploy(const v1::Job* job, const call::Caller& caller, v1::ProjectDataset& dataset) {
  v1::ProjectDeploy deploy;
  deploy.set_disabled(job == nullptr);
  if (job != nullptr && caller.view().Shows(job->dataset()))
    amp::SetOptions(amp::OptionsOf(*job), deploy);
  if (deploy.ByteSizeLong() > 0) *dataset.mutable_deploy() = deploy;
}

Task<void> ExportContent(amp::Upstream upstream, amp::DatasetRef pinned,
                         std::function<bool(const amp::DatasetRef&)> is_own,
                         v1::ProjectDataset& dataset) {
  const std::string text((co_await Try(amp::ManifestOf(upstream, pinned)))->json());
  const amp::Content content = *co_await Try(inventory::ContentOf(upstream, pinned));
  for (const auto& [alias, reference] : content.dependencies) {
    v1::ProjectDependency& dependency = *dataset.add_dependencies();
    dependency.set_alias(alias);
    const auto source = amp::ParseDataset(reference, amp::RevisionRule::kRequired);
    dependency.set_dataset(source.ok() && is_own(*source) ? source->name : reference);
  }
  if (!content.derived() || content.sql_by_table.empty() || !content.settings.empty() ||
      !content.unknown_settings.empty()) {
    dataset.set_manifest_json(text);
    co_return absl::OkStatus();
  }
  for (const auto& [name, sql] : content.sql_by_table) {
    v1::ProjectTable& table = *dataset.add_tables();
    table.set_name(name);
    table.set_sql(sql);
  }
  if (content.functions_json != "{}") dataset.set_functions_json(content.functions_json);
  co_return absl::OkStatus();
}

Task<Exported> ReadLatest(inventory::Loader& loader, amp::Upstream upstream, std::string ns) {
  std::vector<amp::DatasetRef> names;
  const auto catalog = co_await Try(amp::ListDatasets(upstream));
  for (const v1::DatasetSummary& summary : catalog->datasets()) {
    if (summary.namespace_() != ns) continue;
    names.push_back(co_await Try(
        amp::ParseDataset(absl::StrCat(ns, "/", summary.name()), amp::RevisionRule::kNone)));
  }
  const inventory::Inventory& held = loader.held();
  co_await Try(loader.ReadDatasets(upstream, names));
  co_await Try(loader.ReadJobs(upstream));
  co_await Try(held.jobs_listed);
  co_await Try(loader.ReadTables(upstream));
  Exported exported;
  for (const amp::DatasetRef& name : names) {
    const v1::ListDatasetVersionsResponse& list = held.VersionsOf(name.Dataset());
    if (list.versions().empty()) continue;
    exported[name.Dataset()] =
        name.At(list.latest().empty() ? list.versions(0).version() : list.latest());
  }
  if (exported.empty()) {
    co_return upstream.Error(absl::StatusCode::kNotFound, reason::kDatasetNotFound,
                             absl::StrCat("no dataset of namespace ", ns, " has a version"));
  }
  co_return exported;
}

Task<v1::ExportProjectResponse> Export(amp::Upstream upstream, std::string ns) {
  upstream = upstream.Fresh();
  inventory::Loader loader;
  const inventory::Inventory& held = loader.held();
  const Exported exported = co_await Try(ReadLatest(loader, upstream, ns));
  v1::ExportProjectResponse response;
  response.set_controller(upstream.name());
  for (const std::string& line : LeftOut(held, ns, exported)) response.add_left_out(line);
  v1::Project& project = *response.mutable_project();
  project.set_namespace_(ns);
  std::vector<Task<void>> reads;
  reads.reserve(exported.size());
  for (const auto& [name, version] : exported) {
    reads.push_back(ExportDataset(upstream, version, held, exported, *project.add_datasets()));
  }
  co_await Try(inventory::RunReads(std::move(reads)));
  for (const v1::ProjectDataset& dataset : project.datasets()) {
    const std::string hash = held.HashOf({ns, dataset.name(), dataset.version()});
    if (!dataset.deploy().disabled() || !held.IsDeployed(hash)) continue;
    response.add_left_out(
        absl::StrCat("the deploy of ", ns, "/", dataset.name(),
                     ", whose job is stopped, failed or deleted: it has deploy = false"));
  }
  co_return response;
}

}  // namespace ampgw::project
