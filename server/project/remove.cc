#include "server/project/remove.h"

#include <algorithm>
#include <set>

#include "absl/strings/str_cat.h"
#include "server/amp/composites.h"
#include "server/amp/revisions.h"
#include "server/amp/rules/sync_options.h"
#include "server/amp/workers.h"
#include "server/call/proto_time.h"
#include "server/call/reasons.h"
#include "server/diagnosis/actions.h"
#include "server/fleet/fan_out.h"
#include "server/inventory/readers.h"
#include "server/operations/stop.h"

namespace ampgw::project {
namespace {

using operations::Lock;

constexpr absl::Duration kLongestStop = absl::Minutes(1);
constexpr absl::Duration kTimeForSizes = absl::Seconds(10);
// Amp ignores a stop of a job in ERROR, and may retry it just before it is deleted.
constexpr int kMaxStops = 3;

bool MustStop(const v1::Job& job) {
  return !amp::IsSettled(job.status()) && job.status() != v1::JOB_STATUS_ERROR;
}

class Removal {
 public:
  Removal(Rpcs rpcs, std::vector<Retirement> named) : rpcs_(std::move(rpcs)) {
    for (Retirement& one : named) items_.push_back({std::move(one)});
  }

  Task<void> Run(const OnRemoved& on_removed) {
    co_await Try(AwaitQueries());
    absl::Status failure = co_await StopAll();
    if (failure.ok() && with_dataset()) failure = co_await ClaimDataset();
    for (size_t index = 0; index < items_.size(); ++index) {
      Item& item = items_[index];
      const bool tried = failure.ok();
      if (tried && item.outcome.ok()) item.outcome = co_await RemoveOne(item);
      if (!tried) item.outcome = failure;
      if (!item.outcome.ok()) item.outcome = co_await StartAgain(item);
      if (tried)
        on_removed(index, item.outcome.ok() ? absl::StatusOr<uint64_t>(item.files) : item.outcome);
      if (!absl::IsFailedPrecondition(item.outcome) || with_dataset()) {
        if (tried || item.left_stopped) failure = item.outcome;
      }
    }
    co_await Try(failure);
    if (with_dataset()) co_await Try(DeleteDataset());
    co_return absl::OkStatus();
  }

 private:
  struct Item {
    Retirement named;
    absl::Status outcome = {};
    // Its job was running, and this has stopped it.
    bool stopped = false;
    bool left_stopped = false;
    uint64_t files = 0;
  };

  const amp::Upstream& upstream() const { return rpcs_.upstream; }
  bool with_dataset() const { return !items_.empty() && items_.front().named.with_dataset; }

  // NOT_FOUND means that another call was quicker.
  template <typename Response, typename Request>
  Task<Response> Send(Request request) const {
    absl::StatusOr<Response> response = co_await rpcs_.Run<Response>(std::move(request));
    if (absl::IsNotFound(response.status())) co_return Response();
    co_return response;
  }

  // A query that began before a version moved still reads the old tables.
  Task<void> AwaitQueries() const {
    absl::Time published_at = absl::InfinitePast();
    for (const Item& item : items_) {
      if (item.named.tables.empty() || item.named.with_dataset) continue;
      for (const auto& version : rpcs_.held().VersionsOf(item.named.pinned.Dataset()).versions()) {
        published_at = std::max(published_at, call::FromProto(version.updated_at()));
      }
    }
    const absl::Duration age = upstream().controller->AmpTime() - published_at;
    return async::Sleep(
        upstream().scheduler(), upstream().call.cancellation,
        std::clamp(rpcs_.query_grace - age, absl::ZeroDuration(), rpcs_.query_grace));
  }

  Task<void> StopAll() {
    std::set<std::string> hashes;
    for (const Item& item : items_) hashes.insert(item.named.pinned.revision);
    for (const std::string& hash : hashes) {
      locks_.push_back(co_await Try(rpcs_.operation.LockManifest(upstream(), hash)));
    }
    std::set<std::string> dead;
    for (const v1::Worker& worker : co_await Try(amp::ListWorkers(upstream()))) {
      if (!worker.live()) dead.insert(worker.node_id());
    }
    for (Item& item : items_) {
      co_await Try(AddComposite(upstream(), item.named));
      for (const v1::Job& job : item.named.jobs) {
        if (!MustStop(job) || !dead.contains(job.node_id())) continue;
        item.outcome = NotStopping(item, job);
      }
      if (with_dataset()) co_await Try(item.outcome);
    }
    for (Item& item : items_) {
      if (item.outcome.ok()) co_await Try(RequestStops(item, item.named.jobs));
    }
    const absl::Time give_up_at = upstream().scheduler().Now() + kLongestStop;
    for (Item& item : items_) {
      if (item.outcome.ok()) item.outcome = co_await AwaitStops(item, item.named.jobs, give_up_at);
      if (!absl::IsFailedPrecondition(item.outcome) || with_dataset()) co_await Try(item.outcome);
    }
    co_return absl::OkStatus();
  }

  absl::Status NotStopping(const Item& item, const v1::Job& job) const {
    return CannotRetire(
        upstream(), item.named.pinned,
        call::Error(
            absl::StatusCode::kFailedPrecondition, reason::kJobStopping,
            absl::StrCat("the worker of job ", job.id(),
                         " is dead or has started anew, and will not stop it. Move the job first: ",
                         advice::CommandFor(diagnosis::Restart(job)))));
  }

  // A job that has been started since it was named must be handed over, or started again, too.
  Task<void> NoteRevival(Retirement& named) {
    for (v1::Job& job : named.jobs) {
      if (!amp::IsSyncJob(job) || amp::IsMeantToRun(job)) continue;
      const absl::StatusOr<v1::Job> now = co_await amp::GetJob(upstream(), job.id());
      if (!absl::IsNotFound(now.status())) job = co_await Try(now);
    }
    co_return absl::OkStatus();
  }

  // A composite comes first, since it might otherwise start its parts again.
  Task<void> RequestStops(Item& item, std::vector<v1::Job> jobs) {
    for (const v1::Job& job : jobs) {
      if (!MustStop(job) || amp::IsStopping(job)) continue;
      co_await Try(NoteRevival(item.named));
      item.stopped = item.named.sync_job() != nullptr && amp::IsMeantToRun(*item.named.sync_job());
      v1::StopJobRequest request;
      request.mutable_job()->set_id(job.id());
      const absl::Status stopped = (co_await Send<v1::StopJobResponse>(request)).status();
      if (!call::HasReason(stopped, reason::kJobWillRetry)) co_await Try(stopped);
    }
    co_return absl::OkStatus();
  }

  Task<void> AwaitStops(const Item& item, std::vector<v1::Job> jobs, absl::Time give_up_at) {
    for (const v1::Job& job : jobs) {
      if (!MustStop(job)) continue;
      const auto now = co_await operations::AwaitStop(upstream(), job, give_up_at);
      if (absl::IsNotFound(now.status())) continue;
      if (amp::IsStopping(co_await Try(now))) co_return NotStopping(item, job);
    }
    co_return absl::OkStatus();
  }

  // Gives the item's error, which says so if the job could not be started.
  Task<void> StartAgain(Item& item) {
    if (!item.stopped) co_return item.outcome;
    const v1::Job& job = *item.named.sync_job();
    v1::RestartJobRequest request;
    request.mutable_job()->set_id(job.id());
    const Rpcs detached = rpcs_.Detached();
    const absl::Status started = (co_await detached.Run<v1::RestartJobResponse>(request)).status();
    if (started.ok() || absl::IsNotFound(started)) co_return item.outcome;
    item.left_stopped = true;
    co_return call::Error(
        item.outcome.code(), call::InfoOf(item.outcome),
        absl::StrCat(item.outcome.message(), ". Job ", job.id(), " may be left stopped (",
                     started.message(),
                     "). To start it: ", advice::CommandFor(diagnosis::Restart(job))));
  }

  // The caller has begun a removal. Afterwards nothing comes to need it through this replica.
  Task<Retirement> CheckAgain(const Retirement& named) {
    co_await Try(rpcs_.loader().ReadHolders(upstream(), named.pinned));
    co_await Try(rpcs_.loader().Refresh(upstream(), named.pinned));
    co_await Try(rpcs_.loader().ReadReaders(upstream()));
    auto now = DecideRetirement(rpcs_.held(), rpcs_.caller(), named, !named.tables.empty());
    const absl::Status refusal = now.ok() ? CheckWithin(*now, named) : now.status();
    if (!refusal.ok()) co_return CannotRetire(upstream(), named.pinned, refusal);
    // A manifest that another name needs may gain readers.
    if (now->whole && !now->heir && now->notes.empty()) co_await Try(Mark(named.pinned));
    for (const std::string& version : now->versions) co_await Try(Mark(named.pinned.At(version)));
    co_return now;
  }

  Task<void> Mark(amp::DatasetRef revision) {
    locks_.push_back(co_await Try(rpcs_.operation.MarkRetiring(upstream(), revision)));
    co_return absl::OkStatus();
  }

  // A dataset goes whole or not at all.
  Task<void> ClaimDataset() {
    const Lock removal = co_await Try(rpcs_.operation.BeginRemoval(upstream()));
    co_await Try(CheckDataset());
    for (const Item& item : items_) co_await Try(CheckAgain(item.named));
    co_return co_await Mark(items_.front().named.pinned.At(""));
  }

  Task<void> CheckDataset() {
    const amp::DatasetRef dataset = items_.front().named.pinned.At("");
    const std::string name = dataset.Dataset();
    co_await Try(rpcs_.loader().ReadDataset(upstream(), dataset));
    co_await Try(rpcs_.loader().ReadReaders(upstream()));
    const inventory::Inventory& held = rpcs_.held();
    const auto refuse = [&](absl::string_view reason, absl::string_view why) {
      return CannotRetire(upstream(), dataset,
                          call::Error(absl::StatusCode::kFailedPrecondition, reason, why));
    };
    std::set<std::string> named;
    for (const Item& item : items_) {
      named.insert(item.named.pinned.revision);
      named.insert(item.named.versions.begin(), item.named.versions.end());
    }
    for (const v1::DatasetVersion& one : held.VersionsOf(name).versions()) {
      if (!named.contains(one.version()))
        co_return refuse(reason::kPlanChanged, "it has a new version");
    }
    for (const std::string& hash : held.HashesOf(name)) {
      if (!named.contains(hash)) co_return refuse(reason::kPlanChanged, "it has a new manifest");
    }
    if (!inventory::FindReaders(held, held.LinksThrough(name), inventory::Reach::kNearest, name)
             .empty()) {
      co_return refuse(reason::kHasReaders, "another dataset reads it");
    }
    co_return absl::OkStatus();
  }

  Task<void> DeleteDataset() {
    const Lock removal = co_await Try(rpcs_.operation.BeginRemoval(upstream()));
    co_await Try(CheckDataset());
    v1::DeleteDatasetRequest request;
    request.set_dataset(items_.front().named.pinned.Dataset());
    if (!rpcs_.held().Exists(request.dataset())) co_return absl::OkStatus();
    request.set_force(true);
    co_return (co_await Send<v1::DeleteDatasetResponse>(request)).status();
  }

  Task<void> HandOver(amp::DatasetRef heir, v1::Job job) {
    const v1::Job* idle = rpcs_.held().OwnSyncJob(heir);
    // A job claims tables only when it starts.
    if (idle != nullptr && amp::IsActive(idle->status())) {
      v1::RestartJobRequest request;
      request.mutable_job()->set_id(idle->id());
      co_return (co_await rpcs_.Run<v1::RestartJobResponse>(request)).status();
    }
    v1::DeployDatasetRequest request;
    request.set_dataset(heir.ToString());
    request.set_take_over(true);
    amp::SetOptions(amp::OptionsOf(job), request);
    co_return (co_await rpcs_.Run<v1::DeployDatasetResponse>(request)).status();
  }

  // Gives the one that Amp has started again, if it has. The job that fills the tables goes last,
  // since the others are found through it.
  Task<std::optional<v1::Job>> DeleteJobs(std::vector<v1::Job> jobs) {
    std::stable_partition(jobs.begin(), jobs.end(), std::not_fn(amp::IsSyncJob));
    for (const v1::Job& job : jobs) {
      v1::DeleteJobRequest request;
      request.mutable_job()->set_id(job.id());
      const absl::Status deleted = (co_await Send<v1::DeleteJobResponse>(request)).status();
      if (absl::IsFailedPrecondition(deleted))
        co_return co_await Try(amp::GetJob(upstream(), job.id()));
      co_await Try(deleted);
    }
    co_return std::nullopt;
  }

  // All that must follow the check at once. Gives what is left to delete: tables that are inactive
  // by then, and versions.
  Task<Retirement> Disconnect(Item& item) {
    for (int stops = 1;; ++stops) {
      Lock removal = co_await Try(rpcs_.operation.BeginRemoval(upstream()));
      Retirement now = co_await Try(CheckAgain(item.named));
      if (now.heir) {
        const v1::Job* job = now.sync_job() != nullptr ? now.sync_job() : item.named.sync_job();
        co_await Try(HandOver(*now.heir, *job));
        item.stopped = false;
      }
      std::copy_if(item.named.jobs.begin(), item.named.jobs.end(),
                   std::inserter(now.jobs, now.jobs.begin()), amp::IsComposite);
      const std::optional<v1::Job> revived = co_await Try(DeleteJobs(now.jobs));
      if (!revived.has_value()) {
        item.stopped = false;
        for (const v1::Revision& table : now.tables) co_await Try(Deactivate(now.pinned, table));
        co_return now;
      }
      removal.reset();
      if (stops == kMaxStops) {
        co_return CannotRetire(
            upstream(), now.pinned,
            call::Error(absl::StatusCode::kFailedPrecondition, reason::kJobStopping,
                        absl::StrCat("job ", revived->id(), " keeps starting again")));
      }
      co_await Try(RequestStops(item, {*revived}));
      co_await Try(AwaitStops(item, {*revived}, upstream().scheduler().Now() + kLongestStop));
    }
  }

  // Here and below a write is forced, since it has been checked, and a refusal would leave half.
  Task<void> Deactivate(amp::DatasetRef pinned, v1::Revision table) {
    if (!table.active()) co_return absl::OkStatus();
    v1::DeactivateRevisionRequest request;
    request.set_dataset(pinned.ToString());
    request.set_table_name(table.metadata().table_name());
    request.set_force(true);
    const auto outcome = (co_await rpcs_.Run<v1::DeactivateRevisionResponse>(request)).status();
    co_return call::HasReason(outcome, "TABLE_NOT_FOUND") ? absl::OkStatus() : outcome;
  }

  Task<void> RemoveOne(Item& item) {
    Retirement left = co_await Try(Disconnect(item));
    for (const v1::Revision& table : left.tables) {
      v1::TruncateRevisionRequest request;
      request.set_id(table.id());
      request.set_force(true);
      item.files += (co_await Try(Send<v1::TruncateRevisionResponse>(request))).files_deleted();
    }
    if (left.with_dataset) left.versions.clear();
    for (const std::string& version : left.versions) {
      v1::DeleteDatasetVersionRequest request;
      request.set_dataset(left.pinned.At(version).ToString());
      // Deleting files takes time, so then its own guard looks again.
      request.set_force(left.tables.empty());
      const absl::Status deleted =
          (co_await Send<v1::DeleteDatasetVersionResponse>(request)).status();
      if (absl::IsFailedPrecondition(deleted) && left.whole) {
        co_return call::Error(
            deleted.code(), call::InfoOf(deleted),
            absl::StrCat("its jobs", left.tables.empty() ? "" : " and tables",
                         " are deleted, but it has come into use meanwhile, so deploy ",
                         request.dataset(), " again: ", deleted.message()));
      }
      co_await Try(deleted);
    }
    rpcs_.loader().NoteDeletions(left);
    co_return absl::OkStatus();
  }

  const Rpcs rpcs_;
  std::vector<Item> items_;
  std::vector<Lock> locks_;
};

}  // namespace

Task<void> Remove(Rpcs rpcs, std::vector<Retirement> named, OnRemoved on_removed) {
  Removal removal(std::move(rpcs), std::move(named));
  co_return co_await removal.Run(on_removed);
}

Task<void> ReadForRetiring(Rpcs rpcs, const std::vector<Retirement>& asked, bool delete_data) {
  inventory::Loader& loader = rpcs.loader();
  co_await Try(loader.ReadJobs(rpcs.upstream));
  co_await Try(loader.ReadTables(rpcs.upstream));
  if (!rpcs.held().jobs_listed.ok()) co_return absl::OkStatus();
  std::vector<amp::DatasetRef> pinned;
  pinned.reserve(asked.size());
  for (const Retirement& one : asked) pinned.push_back(one.pinned);
  co_await Try(loader.ReadDatasets(rpcs.upstream, pinned));
  co_await Try(loader.ReadReaders(rpcs.upstream));
  if (delete_data) co_await Try(loader.ReadUnlistedHolders(rpcs.upstream, pinned));
  co_return absl::OkStatus();
}

Task<void> ReadSizes(Rpcs rpcs, const std::vector<Retirement>& asked) {
  amp::Upstream& upstream = rpcs.upstream;
  const Call whole = upstream.call;
  const call::Subcall part(upstream.scheduler(), whole,
                           std::min(fleet::Cutoff(upstream, fleet::Patience::kHalf),
                                    upstream.scheduler().Now() + kTimeForSizes),
                           fleet::TooSlow(upstream));
  upstream.call = part.call();
  for (const Retirement& one : asked) {
    if (!(co_await rpcs.ReadHeights({one.pinned})).ok()) break;
  }
  co_return whole.cancellation.status();
}

Task<void> AddComposite(amp::Upstream upstream, Retirement& retirement) {
  std::vector<v1::Job>& jobs = retirement.jobs;
  if (std::any_of(jobs.begin(), jobs.end(), amp::HasIdempotentDeploys) &&
      std::none_of(jobs.begin(), jobs.end(), amp::IsComposite)) {
    const auto composite = co_await Try(amp::FindComposite(std::move(upstream), retirement.pinned));
    if (composite.has_value()) jobs.push_back(*composite);
  }
  std::stable_partition(jobs.begin(), jobs.end(), amp::IsComposite);
  co_return absl::OkStatus();
}

absl::Status CannotRetire(const amp::Upstream& upstream, const amp::DatasetRef& what,
                          const absl::Status& cause) {
  return upstream.Error(cause.code(), call::InfoOf(cause).reason,
                        absl::StrCat("cannot retire ", what.ToString(), ": ", cause.message()));
}

}  // namespace ampgw::project
