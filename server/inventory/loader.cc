#include "server/inventory/loader.h"

#include <algorithm>
#include <utility>

#include "server/amp/jobs.h"
#include "server/amp/manifests.h"
#include "server/amp/revisions.h"
#include "server/async/when_all.h"
#include "server/call/error.h"
#include "server/call/proto_time.h"
#include "server/call/reasons.h"
#include "server/watch/polling/readings.h"

namespace ampgw::inventory {
namespace {

constexpr size_t kDatasetsPerLook = 50;
constexpr absl::Duration kLongestLag = absl::Minutes(5);

Task<amp::Content> DecodeContent(amp::Upstream upstream, amp::DatasetRef pinned) {
  const std::string text((co_await Try(amp::ManifestOf(upstream, std::move(pinned))))->json());
  amp::Content content;
  co_await Try(amp::DecodeBody(std::move(upstream), amp::Request("GET", "/manifests/{hash}"), text,
                               [&content](json::Value root) { content = amp::ReadContent(root); }));
  co_return content;
}

// After one read has failed, the others would only make the caller wait.
Task<void> UnlessFailed(Task<void> read, absl::Status& failure) {
  if (failure.ok()) {
    const absl::Status outcome = co_await std::move(read);
    failure.Update(outcome);
  }
  co_return absl::OkStatus();
}

// A cache hit does not wait, so without this a long run of them would hold up every other call.
Task<void> Yield(const amp::Upstream& upstream) {
  return async::Sleep(upstream.scheduler(), upstream.call.cancellation, absl::ZeroDuration());
}

bool HasSameVersions(const v1::DatasetSummary& listed, const Versions& known) {
  return std::equal(
      listed.versions().begin(), listed.versions().end(), known.versions().begin(),
      known.versions().end(),
      [](const std::string& name, const v1::DatasetVersion& one) { return name == one.version(); });
}

// Taking a new version's manifest for deleted would hide what it reads from every guard.
absl::Status RequireGone(const amp::Upstream& upstream, const Inventory& held,
                         const amp::DatasetRef& pinned) {
  for (const v1::DatasetVersion& version : held.VersionsOf(pinned.Dataset()).versions()) {
    if (version.manifest_hash() == pinned.revision &&
        upstream.controller->AmpTime() - call::FromProto(version.updated_at()) < kLongestLag) {
      return upstream.Error(
          absl::StatusCode::kUnavailable, reason::kControllerSlow,
          "Amp lists a new version and not its manifest, as when a replica lags: try again");
    }
  }
  return absl::OkStatus();
}

}  // namespace

void Loader::Forget() {
  held_ = {};
  newest_job_ = newest_table_ = std::nullopt;
  looks_until_catalog_.reset();
  listed_.reset();
  written_.clear();

  unfollowed_.clear();
}

void Loader::NoteContent(const std::string& hash, amp::Content content) {
  amp::Shared<amp::Content>& known = held_.Edit(hash).content;
  if (known == nullptr) known = std::make_shared<const amp::Content>(std::move(content));
}

Task<void> Loader::ReadDataset(amp::Upstream upstream, amp::DatasetRef dataset) {
  if (!on_write_) {
    on_write_ = upstream.controller->OnWrite([this, controller = upstream.controller.get()] {
      if (!controller->written_dataset().empty()) written_.insert(controller->written_dataset());
    });
  }
  co_await Try(Yield(upstream));
  const std::string name = dataset.Dataset();
  written_.erase(name);
  auto list = co_await amp::ListVersions(upstream, dataset);
  if (listed_ &&
      !HasSameVersions((*listed_)[name], list.ok() ? **list : Versions::default_instance())) {
    list = co_await amp::ListVersions(upstream.Fresh(), dataset);
  }
  if (absl::IsNotFound(list.status())) list = nullptr;
  if (!list.ok()) written_.insert(name);
  held_.SetVersions(name, co_await Try(std::move(list)));
  for (const std::string& hash : held_.HashesOf(name)) {
    if (!held_.HasLinks(hash)) unfollowed_.push_back(dataset.At(hash));
  }
  co_return absl::OkStatus();
}

Task<void> Loader::ReadDatasets(amp::Upstream upstream, std::vector<amp::DatasetRef> datasets) {
  std::set<std::string> asked;
  std::vector<Task<void>> reads;
  for (const amp::DatasetRef& dataset : datasets) {
    const std::string name = dataset.Dataset();
    if (held_.datasets().contains(name) && !written_.contains(name)) continue;
    // A name from Amp goes into a URL too.
    if (amp::ParseDataset(name, amp::RevisionRule::kNone).ok() && asked.insert(name).second) {
      reads.push_back(ReadDataset(upstream, dataset));
    }
  }
  return RunReads(std::move(reads), reads_at_once_);
}

// Versions first: whatever they hold had its job and tables by the time those are listed.
Task<void> Loader::ReadDatasetsWhere(amp::Upstream upstream,
                                     std::function<bool(const std::string&)> wanted) {
  const auto catalog = co_await Try(amp::ListDatasets(upstream.Fresh()));
  std::vector<amp::DatasetRef> datasets;
  listed_.emplace();
  for (const v1::DatasetSummary& listed : catalog->datasets()) {
    const amp::DatasetRef dataset{listed.namespace_(), listed.name(), ""};
    listed_->emplace(dataset.Dataset(), listed);
    if (wanted(dataset.Dataset())) datasets.push_back(dataset);
  }
  co_await Try(ReadDatasets(upstream, std::exchange(datasets, {})));
  co_await Try(ReadJobs(upstream));
  co_await Try(held_.jobs_listed);
  co_await Try(ReadTables(upstream));
  for (const auto& [hash, entry] : held_.entries()) {
    for (const auto& [id, job] : entry.jobs) {
      if (amp::IsSyncJob(job) && wanted(job.dataset()))
        datasets.push_back(RefTo(job.dataset(), ""));
    }
  }
  co_return co_await ReadDatasets(upstream, std::move(datasets));
}

void Loader::PutJob(v1::Job job) {
  const auto pinned = amp::PinnedRefOf(job);
  if (!pinned.ok() || !amp::IsHash(pinned->revision)) return;
  if (!held_.At(pinned->revision).jobs.contains(job.id())) unfollowed_.push_back(*pinned);
  held_.PutJob(std::move(job));
}

Task<void> Loader::ReadJobs(amp::Upstream upstream) {
  if (!held_.jobs_listed.ok()) co_return absl::OkStatus();
  auto jobs = co_await amp::ListAllJobs(upstream, {}, newest_job_);
  if (absl::IsPermissionDenied(jobs.status())) {
    held_.jobs_listed = jobs.status();
    co_return absl::OkStatus();
  }
  co_await Try(jobs.status());
  newest_job_ = jobs->empty() ? 0 : jobs->front().id();
  for (v1::Job& job : *jobs) PutJob(std::move(job));
  co_return absl::OkStatus();
}

Task<void> Loader::ReadTables(amp::Upstream upstream) {
  if (!held_.tables_listed.ok()) co_return absl::OkStatus();
  auto tables = co_await amp::ListAllRevisions(upstream, std::nullopt, newest_table_);
  if (absl::IsPermissionDenied(tables.status())) {
    held_.tables_listed = tables.status();
    co_return absl::OkStatus();
  }
  co_await Try(tables.status());
  newest_table_ = tables->empty() ? 0 : tables->front().id();
  for (v1::Revision& table : *tables) held_.PutTable(std::move(table));
  co_return absl::OkStatus();
}

Task<void> Loader::ReadContent(amp::Upstream upstream, amp::DatasetRef pinned) {
  absl::Status exists = co_await Yield(upstream);
  // A tag shows that its manifest exists. A job or a dependency outlives a deleted one.
  if (exists.ok() && !held_.IsTagged(pinned)) {
    exists = (co_await amp::GetManifest(upstream, pinned.revision, pinned)).status();
  }
  absl::StatusOr<amp::Shared<amp::Content>> content = nullptr;
  if (exists.ok()) content = co_await ContentOf(upstream, pinned);
  exists.Update(content.status());
  if (absl::IsNotFound(exists)) co_return RequireGone(upstream, held_, pinned);
  co_await Try(exists);
  held_.Edit(pinned.revision).content = *std::move(content);
  co_return absl::OkStatus();
}

Task<void> Loader::ReadContents(amp::Upstream upstream, std::vector<amp::DatasetRef> pinned) {
  std::set<std::string> asked;
  std::vector<Task<void>> reads;
  for (const amp::DatasetRef& one : pinned) {
    if (held_.At(one.revision).content == nullptr && asked.insert(one.revision).second) {
      reads.push_back(ReadContent(upstream, one));
    }
  }
  return RunReads(std::move(reads), reads_at_once_);
}

Task<void> Loader::ReadSources(amp::Upstream upstream, std::vector<amp::DatasetRef> pinned) {
  const auto linked = [this](const std::string& hash) { return held_.HasLinks(hash); };
  std::set<std::string> seen;
  for (std::vector<amp::DatasetRef> level = pinned; !level.empty();) {
    absl::Status read = co_await ReadDatasets(upstream, level);
    for (amp::DatasetRef& one : level) one.revision = held_.HashOf(one);
    std::erase_if(level, [&](const amp::DatasetRef& one) {
      return one.revision.empty() || linked(one.revision) || !seen.insert(one.revision).second;
    });
    if (read.ok()) read = co_await ReadContents(upstream, level);
    // A token that is limited to namespaces sees only a part of the graph anyway.
    if (!absl::IsPermissionDenied(read) || held_.jobs_listed.ok()) co_await Try(read);
    for (const amp::DatasetRef& one : std::exchange(level, {})) {
      for (const auto& [alias, source] : held_.At(one.revision).DeclaredSources()) {
        level.push_back(source);
      }
    }
  }
  for (const amp::DatasetRef& one : held_.SourcesFirst(pinned, linked)) {
    held_.AddLinks(one.revision);
  }
  co_return absl::OkStatus();
}

Task<void> Loader::ReadCatalog(amp::Upstream upstream) {
  const auto catalog = co_await Try(amp::ListDatasets(upstream));
  for (const v1::DatasetSummary& listed : catalog->datasets()) {
    const std::string name = amp::DatasetRef{listed.namespace_(), listed.name(), ""}.Dataset();
    if (!HasSameVersions(listed, held_.VersionsOf(name))) written_.insert(name);
  }
  looks_until_catalog_ = looks_until_catalog_ ? catalog->datasets_size() / kDatasetsPerLook : 0;
  co_return absl::OkStatus();
}

Task<void> Loader::ReadReaders(amp::Upstream upstream) {
  co_await Try(ReadJobs(upstream));
  co_await Try(held_.jobs_listed);
  if (looks_until_catalog_.value_or(0) == 0) {
    co_await Try(ReadCatalog(upstream));
  } else {
    --*looks_until_catalog_;
  }
  std::vector<amp::DatasetRef> changed;
  changed.reserve(written_.size());
  for (const std::string& name : written_) changed.push_back(RefTo(name, ""));
  co_await Try(ReadDatasets(upstream, std::move(changed)));
  // Reading one dataset's sources can bring up another's versions.
  while (!unfollowed_.empty()) {
    const std::vector<amp::DatasetRef> batch = std::exchange(unfollowed_, {});
    const absl::Status read = co_await ReadSources(upstream, batch);
    if (!read.ok()) unfollowed_.insert(unfollowed_.end(), batch.begin(), batch.end());
    co_await Try(read);
  }
  co_return absl::OkStatus();
}

Task<void> Loader::ReadHolders(amp::Upstream upstream, amp::DatasetRef pinned) {
  std::set<std::string> names = held_.NamesOf(pinned.revision);
  names.insert(pinned.Dataset());
  const auto listed = co_await amp::ListManifestDatasets(upstream, pinned.revision);
  if (!absl::IsNotFound(listed.status())) {
    for (const v1::ManifestDataset& one : (co_await Try(listed))->datasets()) {
      names.insert(amp::DatasetRef{one.namespace_(), one.name(), ""}.Dataset());
    }
  }
  std::vector<amp::DatasetRef> datasets;
  datasets.reserve(names.size());
  for (const std::string& name : names) datasets.push_back(RefTo(name, ""));
  written_.merge(names);
  co_return co_await ReadDatasets(upstream, std::move(datasets));
}

// Amp counts the datasets that ever registered a manifest, and lists only those whose versions hold
// it. So this asks the names that it knows, until they account for that count.
Task<bool> Loader::HasUnlistedHolder(amp::Upstream upstream, amp::DatasetRef pinned,
                                     uint64_t links) {
  const std::string hash = pinned.revision;
  std::set<std::string> asked = held_.At(hash).holders;
  uint64_t found = asked.size();
  std::set<std::string> suspects = held_.NamesOf(hash);
  suspects.insert(pinned.Dataset());
  for (const bool widen : {false, true}) {
    const amp::Shared<amp::Content> content = held_.At(hash).content;
    if (widen && found < links && content != nullptr) {
      for (const auto& [other, entry] : held_.entries()) {
        if (entry.content == nullptr || entry.content->kind != content->kind) continue;
        suspects.insert(entry.holders.begin(), entry.holders.end());
      }
    }
    for (const std::string& name : suspects) {
      if (found >= links || !asked.insert(name).second) continue;
      const absl::Status linked = (co_await amp::Resolve(upstream, RefTo(name, hash))).status();
      if (absl::IsNotFound(linked)) continue;
      co_await Try(linked);
      co_await Try(ReadDatasets(upstream, std::vector{RefTo(name, "")}));
      ++found;
    }
  }
  co_return found < links;
}

Task<void> Loader::ReadUnlistedHolders(amp::Upstream upstream,
                                       std::vector<amp::DatasetRef> pinned) {
  std::erase_if(pinned, [this](const auto& one) { return held_.At(one.revision).tables.empty(); });
  if (pinned.empty()) co_return absl::OkStatus();
  std::map<std::string, uint64_t> links;
  const auto manifests = co_await Try(amp::ListManifests(upstream));
  for (const v1::ManifestSummary& one : manifests->manifests()) {
    links[one.hash()] = one.dataset_count();
  }
  co_await Try(ReadContents(upstream, pinned));
  for (const amp::DatasetRef& one : pinned) {
    const bool unlisted = co_await Try(HasUnlistedHolder(upstream, one, links[one.revision]));
    held_.Edit(one.revision).has_unlisted_holder = unlisted;
  }
  co_return absl::OkStatus();
}

Task<void> Loader::RefreshJob(amp::Upstream upstream, std::string hash, int64_t id) {
  const absl::StatusOr<v1::Job> job = co_await amp::ReadJob(std::move(upstream), id);
  if (!absl::IsNotFound(job.status())) co_await Try(job.status());
  if (!job.ok() || job->manifest_hash() != hash) held_.RemoveJob(hash, id);
  if (job.ok()) PutJob(*job);
  co_return absl::OkStatus();
}

Task<void> Loader::RefreshJobs(amp::Upstream upstream, amp::DatasetRef pinned) {
  if (newest_job_) co_await Try(ReadJobs(upstream));
  std::set<int64_t> others;
  for (const auto& [id, job] : held_.At(pinned.revision).jobs) others.insert(id);
  auto own = co_await amp::ListDatasetJobs(upstream, pinned);
  if (absl::IsNotFound(own.status())) own.emplace();
  for (v1::Job& job : co_await Try(std::move(own))) {
    others.erase(job.id());
    PutJob(std::move(job));
  }
  for (const int64_t id : others) co_await Try(RefreshJob(upstream, pinned.revision, id));
  co_return absl::OkStatus();
}

// Jobs first: one that is seen to have ended has made its tables by the time they are read.
Task<void> Loader::Refresh(amp::Upstream upstream, amp::DatasetRef pinned) {
  const std::string& hash = pinned.revision;
  co_await Try(RefreshJobs(upstream, pinned));
  if (!newest_table_) co_return absl::OkStatus();
  const std::map<int64_t, v1::Revision> known = held_.At(hash).tables;
  co_await Try(ReadTables(upstream));
  for (const auto& [id, before] : known) {
    absl::StatusOr<v1::Revision> table = co_await amp::GetRevision(upstream, id);
    if (!absl::IsNotFound(table.status())) co_await Try(table.status());
    held_.RemoveTable(hash, id);
    if (table.ok()) held_.PutTable(*std::move(table));
  }
  co_return absl::OkStatus();
}

// A job that has all its tables is asked for alone. Otherwise another may have them by now.
Task<void> Loader::RefreshWriter(amp::Upstream upstream, amp::DatasetRef pinned) {
  const Entry& entry = held_.At(pinned.revision);
  const v1::Job* writer = held_.WriterOf(pinned.revision);
  const bool has_tables =
      writer != nullptr && entry.content && entry.reading.ok() && *entry.reading &&
      (*entry.reading)->progress.job().id() == writer->id() &&
      (*entry.reading)->progress.tables_size() >= std::ssize(entry.content->sql_by_table);
  if (has_tables) {
    co_await Try(RefreshJob(upstream, pinned.revision, writer->id()));
    writer = held_.WriterOf(pinned.revision);
    if (writer != nullptr && writer->status() == v1::JOB_STATUS_RUNNING) co_return absl::OkStatus();
  }
  co_return co_await Refresh(std::move(upstream), std::move(pinned));
}

Task<void> Loader::ReadHeights(amp::Upstream upstream, watch::Budget& budget,
                               std::vector<amp::DatasetRef> pinned) {
  std::vector<v1::Job> writers;
  for (const amp::DatasetRef& one : pinned) {
    co_await Try(RefreshWriter(upstream, one));
    if (const v1::Job* writer = held_.WriterOf(one.revision)) {
      writers.push_back(*writer);
    } else {
      held_.Edit(one.revision).reading = nullptr;
    }
  }
  if (writers.empty()) co_return absl::OkStatus();

  const watch::Pacer::Turn turn = co_await Try(
      budget.progress.Enter(upstream.call.cancellation, std::string(upstream.call.queue_name())));
  absl::Status outage;
  bool succeeded = true;
  for (const v1::Job& writer : writers) {
    auto reading = co_await watch::TakeReading(budget, upstream, writer);
    succeeded &= reading.ok();
    if (IsOutage(reading.status())) outage = reading.status();
    if (!outage.ok()) break;
    held_.Edit(writer.manifest_hash()).reading = std::move(reading);
  }
  budget.progress.Leave(turn, succeeded);
  co_await Try(upstream.call.cancellation.status());
  co_return outage;
}

Task<std::vector<amp::Deployment>> Loader::FindDeployments(amp::Upstream upstream,
                                                           std::vector<amp::DatasetRef> pinned) {
  if (!newest_job_ || !newest_table_) {
    co_return co_await amp::FindDeployments(std::move(upstream), std::move(pinned));
  }
  std::vector<amp::Deployment> deployments;
  for (const amp::DatasetRef& one : pinned) {
    co_await Try(Refresh(upstream, one));
    deployments.push_back(held_.DeploymentOf(one));
  }
  co_return deployments;
}

Task<std::vector<v1::Job>> Loader::FindJobsFilling(amp::Upstream upstream, amp::DatasetRef pinned) {
  std::vector<v1::Job> jobs;
  if (newest_job_) {
    co_await Try(RefreshJobs(upstream, pinned));
    for (const auto& [id, job] : held_.At(pinned.revision).jobs) jobs.push_back(job);
  } else {
    auto listed = co_await amp::ListAllJobs(upstream, amp::UnsettledStatuses());
    if (!absl::IsPermissionDenied(listed.status())) jobs = co_await Try(std::move(listed));
  }
  std::erase_if(jobs, [&pinned](const v1::Job& job) {
    return !amp::IsSyncJob(job) || amp::IsSettled(job.status()) ||
           job.manifest_hash() != pinned.revision;
  });
  co_return jobs;
}

bool IsOutage(const absl::Status& status) {
  return absl::IsUnavailable(status) || call::HasReason(status, reason::kControllerBusy);
}

Task<amp::Shared<amp::Content>> ContentOf(amp::Upstream upstream, amp::DatasetRef pinned) {
  return amp::Cached<amp::Content>(
      std::move(upstream), std::string(amp::kContentGroup), "content " + pinned.revision,
      [pinned](amp::Upstream own) { return DecodeContent(std::move(own), pinned); });
}

Task<void> RunReads(std::vector<Task<void>> reads, size_t at_once) {
  absl::Status failure;
  std::vector<Task<void>> guarded;
  guarded.reserve(reads.size());
  for (Task<void>& read : reads) guarded.push_back(UnlessFailed(std::move(read), failure));
  co_await Try(async::WhenAll(std::move(guarded), at_once));
  co_return failure;
}

}  // namespace ampgw::inventory
