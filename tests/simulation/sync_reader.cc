// A reader of WatchSync, by dataset or by job. Each call is checked on its own.
#include "absl/strings/str_split.h"
#include "server/call/error.h"
#include "tests/simulation/readers.h"
#include "tests/simulation/reads.h"
#include "tests/simulation/sync_target.h"

namespace ampgw::simulation {
namespace {

class SyncReader : public Reader {
 public:
  SyncReader(Cluster& cluster, SyncTarget target)
      : Reader(cluster, cluster.AnyUser()), amp_(*target.amp), target_(std::move(target)) {
    Random& random = cluster.random;
    v1::WatchSyncRequest& request = target_.request;
    if (target_.job != nullptr) {
      *request.mutable_sync_job() = RefOf(amp_, *target_.job);
    } else {
      request.set_dataset(target_.dataset + "@" + target_.revision);
      request.set_controller(amp_.name());
      request.set_wait_for_job(random.Percent(60));
    }
    if (random.Percent(50)) {
      request.set_until_block(random.Between(10, 105));
    } else if (random.Percent(80)) {
      request.set_until_completed(true);
    }
    if (random.Percent(35)) request.set_max_failures(random.Between(1, 2));
    if (random.Percent(40)) {
      request.mutable_stall_timeout()->set_seconds(static_cast<int64_t>(random.Between(1, 4)));
    }
  }

  void Connect() override {
    target_.hash.clear();
    last_ = {};
    followed_ = nullptr;
    Call<v1::WatchSyncResponse>(request(), std::bind_front(&SyncReader::Take, this));
  }

 private:
  const v1::WatchSyncRequest& request() const { return target_.request; }
  std::vector<const Installation*> Controllers() const override { return {&amp_}; }
  absl::Time Since() const { return amp_.EarliestVisible(rpc().began_at); }
  // After a rebuild, a request's id may mean any other job, or none.
  bool JobWasWiped() const { return target_.job != nullptr && target_.job->wiped; }

  void Take(const v1::WatchSyncResponse& response) {
    last_ = response;
    if (response.dataset().empty()) return;
    const auto [dataset, hash] =
        std::pair<std::string, std::string>(absl::StrSplit(response.dataset(), '@'));
    if (target_.hash.empty() && JobWasWiped()) {
      const JobHistory* heir = amp_.history().Find(target_.job->id, cluster_.Now());
      if (heir->hash == hash && heir->dataset == dataset) target_.job = heir;
      target_.dataset = target_.job->dataset;
    }
    const bool right = !target_.hash.empty() ? hash == target_.hash
                       : target_.job         ? hash == target_.job->hash
                                             : target_.EverResolvedTo(Since(), hash);
    Expect("sync-is-pinned", right, "watches the wrong hash");
    target_.hash = hash;
    if (response.has_job()) TakeJob(response.job());
    if (followed_ == nullptr) {
      return Expect("events", response.events().empty() && !response.has_progress(),
                    "got news of no job");
    }
    for (const v1::JobEvent& event : response.events()) {
      TakeEvent("events", *followed_, event, position_);
    }
    if (response.has_progress()) CheckProgress(amp_, *followed_, response.progress());
  }

  void TakeJob(const v1::Job& job) {
    const JobHistory* told = Identify(amp_, job);
    if (told == nullptr) return;
    Expect("sync-is-pinned", told->hash == target_.hash && (!target_.job || target_.job == told),
           "follows the wrong job");
    if (std::exchange(followed_, told) != told) {
      state_ = 0;
      position_ = {0, told->log.size()};
      followed_since_ = cluster_.Now();
    }
    TakeState(*told, job, state_);
  }

  bool HadData() const {
    uint64_t last = request().until_block();
    if (request().has_until_completed()) {
      const auto completed = [this](const JobState& state) {
        return state.status == "COMPLETED" && state.Is(last_.job());
      };
      if (!followed_->state.Ever(Since(), completed)) return false;
      last = followed_->state.entries()[state_].value.end_block.value_or(0);
    }
    return target_.EverReached(Since(), last);
  }

  bool CheckEnd(const absl::Status& status) override {
    const std::string reason = call::InfoOf(status).reason;
    if (status.ok()) {
      const bool derived = !target_.hash.empty() && !target_.data().start_block;
      Expect(derived ? Check("derived-ok-has-data") : Check("sync-ok-has-data"),
             target_.has_condition() && last_.reached() && last_.has_progress() &&
                 last_.has_job() && HadData(),
             "is OK, and the data is not there");
    } else if (JobWasWiped() && target_.hash.empty()) {
      return !absl::IsInternal(status);
    } else if (reason == "STALLED" || reason == "TOO_MANY_FAILURES") {
      Expect("limit-is-true", reason == "STALLED" ? Stalled() : FailedTooOften(), "is ", reason);
    } else if (absl::IsFailedPrecondition(status)) {
      const bool had_data =
          request().has_until_block() && followed_ != nullptr && target_.Held(Since(), *followed_);
      // Only the list of revisions leads to the tables of another name's job.
      const bool hidden = reason == "NOT_DEPLOYED" && cluster_.Refused(rpc(), &amp_) &&
                          amp_.history().SyncJobOf(target_.dataset, target_.hash) == nullptr;
      if (hidden) return true;
      Expect("sync-failure-is-true", !had_data && target_.HadObstacle(Since(), reason),
             "failed with ", reason);
    } else if (absl::IsNotFound(status)) {
      Expect("sync-failure-is-true", target_.hash.empty() && target_.WasMissing(Since()),
             "is NOT_FOUND");
    } else {
      return absl::IsOutOfRange(status) && JobWasWiped();
    }
    return true;
  }

  bool FailedTooOften() const {
    return request().max_failures() > 0 &&
           target_.SomeJobWas(Since(), [this](const JobHistory& job, const JobState& state) {
             return job.FailuresInRun(state.events) >= request().max_failures();
           });
  }

  bool Stalled() const {
    const absl::Duration timeout = DurationOf(request().stall_timeout());
    if (!request().has_stall_timeout() || cluster_.Now() < rpc().began_at + timeout) return false;
    // Tables stand still on a replica that lags.
    return amp_.Lagged(rpc().began_at) ||
           target_.SomeJobWas(Since(), [this](const JobHistory& job, const JobState& state) {
             return state.exists() && target_.CanHaveStalled(rpc().began_at, job);
           });
  }

  void AuditControllers() override {
    AuditController("sync-keeps-up", amp_, last_.has_outage(),
                    std::bind_front(&SyncReader::Lacks, this));
    const absl::Time earlier = cluster_.Now() - kPromptly - kProgressInterval;
    const bool limited = request().has_stall_timeout() || request().max_failures() > 0;
    if (limited && followed_ != nullptr && ReadingSince(earlier) && followed_since_ < earlier &&
        amp_.Calm(cluster_.Now())) {
      Expect("limits-apply", !FailuresAreOverdue(earlier), "goes on past max_failures");
      Expect("limits-apply", !StallIsOverdue(earlier), "goes on past stall_timeout");
    }
  }

  // The job that the watch waits for: the dataset's own while that is to run, and else the writer.
  const JobHistory* AwaitedJob(absl::Time from) const {
    const auto unsettled = [](const JobState& state) { return state.exists() && !state.settled(); };
    const JobHistory* job = target_.job != nullptr
                                ? target_.job
                                : amp_.history().SyncJobOf(target_.dataset, target_.hash);
    if (job == nullptr || !job->state.Always(from, unsettled)) job = followed_;
    return job->state.Always(from, unsettled) ? job : nullptr;
  }

  // A failure that reached the limit came while it watched, and the run has gone on since.
  bool FailuresAreOverdue(absl::Time time) const {
    const JobHistory* job = AwaitedJob(followed_since_);
    if (request().max_failures() == 0 || job == nullptr) return false;
    if (job != followed_ && !target_.Held(followed_since_, *followed_)) return false;
    const size_t failures = job->FailuresInRun(job->EventsAt(time));
    return failures >= request().max_failures() &&
           failures > job->FailuresInRun(job->EventsAt(followed_since_)) &&
           amp_.Calm(followed_since_);
  }

  bool StallIsOverdue(absl::Time time) const {
    const absl::Time from = time - DurationOf(request().stall_timeout());
    return request().has_stall_timeout() && followed_since_ < from && amp_.Calm(from) &&
           AwaitedJob(from) != nullptr &&
           target_.data().tables.entries().back().since < from - kProgressInterval;
  }

  std::string Lacks(absl::Time time) const {
    if (target_.hash.empty()) return "the first response";
    // A new writer can take until the next heartbeat to be noticed.
    const absl::Time earlier = time - kHeartbeatInterval;
    if (earlier < rpc().began_at) return "";
    if (target_.job != nullptr && target_.job->DeletedBy(earlier)) return "the deletion";
    const JobHistory* writer = target_.SteadyWriter(earlier);
    if (writer == nullptr || (target_.job != nullptr && target_.job != writer)) return "";
    // That another name's job has filled the tables says nothing while the dataset's own is to run.
    const bool awaits_own_job =
        target_.job == nullptr && writer->dataset != target_.dataset &&
        target_.SomeJobWas(earlier, [this](const JobHistory& job, const JobState& state) {
          return job.dataset == target_.dataset && state.exists() && !state.settled();
        });
    if (followed_ != writer) return "the writer";
    if (state_ < writer->state.IndexAt(time)) return "the job's state";
    const bool excused = awaits_own_job && request().has_until_completed();
    return target_.Held(earlier, *writer) && !excused ? "the end" : "";
  }

  const Installation& amp_;
  SyncTarget target_;

  // Of the current call.
  v1::WatchSyncResponse last_;
  const JobHistory* followed_ = nullptr;
  absl::Time followed_since_;
  size_t state_ = 0;
  LogPosition position_;
};

}  // namespace

std::unique_ptr<Reader> NewSyncReader(Cluster& cluster) {
  const Installation& amp = cluster.random.Pick(cluster.amps);
  const JobHistory* job = cluster.random.Percent(40) ? AnyJob(cluster, amp) : nullptr;
  if (job == nullptr || !job->fills_tables) {
    const std::string dataset = cluster.random.Pick(kDatasets);
    return NewSyncReader(cluster, amp, dataset, AnyRevision(cluster, amp, dataset));
  }
  return std::make_unique<SyncReader>(cluster, SyncTarget{&amp, {}, job, job->dataset, "", ""});
}

std::unique_ptr<Reader> NewSyncReader(Cluster& cluster, const Installation& amp,
                                      const std::string& dataset, const std::string& revision) {
  return std::make_unique<SyncReader>(cluster,
                                      SyncTarget{&amp, {}, nullptr, dataset, revision, ""});
}

}  // namespace ampgw::simulation
