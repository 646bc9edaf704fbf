// A reader of WatchSync, by dataset or by job. Each call is judged on its own.
#include "amp/gateway/v1/dataset_service.pb.h"
#include "server/call/error.h"
#include "tests/simulation/readers.h"
#include "tests/simulation/reads.h"

namespace ampgw::simulation {
namespace {

class SyncReader : public Reader {
 public:
  SyncReader(Cluster& cluster, const Installation& amp)
      : Reader(cluster), amp_(amp), dataset_(cluster.random.Pick(kDatasets)) {
    Random& random = cluster.random;
    job_ = random.Percent(40) ? AnyJob(cluster, amp) : nullptr;
    if (job_ != nullptr && !job_->fills_tables) job_ = nullptr;
    if (job_ != nullptr) {
      *request_.mutable_sync_job() = RefOf(amp, *job_);
      dataset_ = job_->dataset;
    } else {
      revision_ = AnyRevision(cluster, amp, dataset_);
      request_.set_dataset(dataset_ + "@" + revision_);
      request_.set_controller(amp.name());
      request_.set_wait_for_job(random.Percent(60));
    }
    if (random.Percent(65)) {
      request_.set_until_block(random.Between(10, 105));
    } else if (random.Percent(70)) {
      request_.set_until_completed(true);
    }
  }

  void Connect() override {
    hash_.clear();
    last_ = {};
    followed_ = nullptr;
    Call<v1::WatchSyncResponse>(request_, std::bind_front(&SyncReader::Take, this));
  }

 private:
  bool Resolving() const override { return hash_.empty(); }
  absl::Time Since() const { return amp_.EarliestVisible(rpc().began_at); }
  const DataHistory& data() const { return amp_.history().data.at(hash_); }
  bool EverResolved(const std::string& hash) const {
    return amp_.history().datasets.at(dataset_).Ever(
        Since(), [&](const Tags& tags) { return tags.Resolve(revision_) == hash; });
  }

  void Take(const v1::WatchSyncResponse& response) {
    last_ = response;
    if (response.dataset().empty()) return;
    const std::string hash = response.dataset().substr(dataset_.size() + 1);
    const bool right = !hash_.empty() ? hash == hash_
                       : job_         ? hash == job_->hash
                                      : EverResolved(hash);
    Expect("sync-is-pinned", right, "watches the wrong hash");
    hash_ = hash;
    if (response.has_job()) TakeJob(response.job());
    for (const v1::JobEvent& event : response.events()) {
      Expect("events", followed_ != nullptr && place_.Take(*followed_, event), "got event ",
             event.id(), " out of turn");
    }
    if (response.has_progress()) CheckProgress(amp_, response.progress());
  }

  void TakeJob(const v1::Job& job) {
    const JobHistory* actual = &amp_.history().jobs.at(job.id());
    Expect("sync-is-pinned", actual->hash == hash_ && (job_ == nullptr || job_ == actual),
           "follows the wrong job");
    if (std::exchange(followed_, actual) != actual) {
      state_ = 0;
      place_ = {0, actual->log.size()};
    }
    TakeState(*actual, job, state_);
  }

  // Whether every table has the blocks up to `last`, and `writer` writes them. 0 is any job or
  // none.
  bool Reaches(const DataHistory::Tables& tables, uint64_t last, int64_t writer = 0) const {
    return std::all_of(tables.begin(), tables.end(), [&](const TableState& table) {
      return table.first && *table.first <= data().start_block && *table.last >= last &&
             (writer == 0 || table.writer == writer);
    });
  }

  bool HadData() const {
    uint64_t last = request_.until_block();
    if (request_.has_until_completed()) {
      const auto completed = [this](const JobState& state) {
        return state.status == "COMPLETED" && state.Is(last_.job());
      };
      if (!followed_->state.Ever(Since(), completed)) return false;
      last = followed_->state.entries()[state_].value.end_block.value_or(0);
    }
    return data().tables.Ever(Since(), [&](const auto& tables) { return Reaches(tables, last); });
  }

  // Whether, at some moment of the call, a job that it could mean was as `holds` says.
  bool SomeJobWas(const std::function<bool(const JobState&)>& holds) const {
    return std::any_of(
        amp_.history().jobs.begin(), amp_.history().jobs.end(), [&](const auto& entry) {
          const JobHistory& job = entry.second;
          const bool meant =
              job_ ? &job == job_ : job.fills_tables && (hash_.empty() || job.hash == hash_);
          return meant && job.state.Ever(Since(), holds);
        });
  }

  // Whether a writer of the tables was missing, or was another job, at some moment of the call.
  bool EverLackedWriter(const std::string& hash) const {
    return amp_.history().data.at(hash).tables.Ever(Since(), [this](const auto& tables) {
      return std::any_of(tables.begin(), tables.end(), [this](const TableState& table) {
        return job_ != nullptr ? table.writer != job_->id : table.writer == 0;
      });
    });
  }

  // Whether the reason was true at some moment of the call.
  bool ReasonWasTrue(const std::string& reason) const {
    if (reason == "NOT_DEPLOYED" || reason == "JOB_DELETED") {
      if (job_ != nullptr) return reason == "JOB_DELETED" && job_->DeletedBy(cluster_.Now());
      const auto& all = amp_.history().data;
      return !request_.wait_for_job() &&
             std::any_of(all.begin(), all.end(), [this](const auto& one) {
               return EverResolved(one.first) && EverLackedWriter(one.first);
             });
    }
    if (reason == "TAKEN_OVER") return job_ != nullptr && EverLackedWriter(job_->hash);
    if (request_.has_until_block() && followed_ != nullptr && Held(Since(), *followed_))
      return false;
    if (reason == "NEVER_COMPLETES") {
      return request_.has_until_completed() &&
             SomeJobWas([](const JobState& state) { return state.exists() && !state.end_block; });
    }
    if (reason == "SETTLED_SHORT") return SomeJobWas(std::mem_fn(&JobState::settled));
    return reason == "END_BLOCK_TOO_LOW" && SomeJobWas([this](const JobState& state) {
             return state.end_block && *state.end_block < request_.until_block();
           });
  }

  bool CheckEnd(const absl::Status& status) override {
    if (status.ok()) {
      Expect("sync-ok-has-data",
             request_.until_case() != v1::WatchSyncRequest::UNTIL_NOT_SET && last_.reached() &&
                 last_.has_progress() && last_.has_job() && HadData(),
             "is OK, and the data is not there");
    } else if (absl::IsFailedPrecondition(status)) {
      const std::string reason = call::InfoOf(status).reason;
      Expect("sync-failure-is-true", ReasonWasTrue(reason), "failed with ", reason);
    } else if (absl::IsNotFound(status)) {
      Expect("sync-failure-is-true", hash_.empty() && LackedTarget(), "is NOT_FOUND");
    } else {
      // A request may fail before the stream has begun, as it may in a unary call.
      return hash_.empty() && !cluster_.Calm(rpc(), &amp_) && absl::IsInternal(status);
    }
    return true;
  }

  bool LackedTarget() const {
    if (job_ == nullptr) return EverResolved("");
    // A job's hash may have left its dataset, which only a deletion of the dataset does.
    return !job_->state.Always(Since(), std::mem_fn(&JobState::exists)) ||
           amp_.history().datasets.at(dataset_).Ever(
               job_->state.entries()[1].since - kRecovery,
               [](const Tags& tags) { return tags.dev.empty(); });
  }

  // Whether the condition has held ever since `from`, in the progress that Amp reports for `job`.
  bool Held(absl::Time from, const JobHistory& job) const {
    uint64_t last = request_.until_block();
    if (request_.has_until_completed()) {
      const auto& [since, state] = job.state.entries().back();
      if (state.status != "COMPLETED" || since > from) return false;
      last = state.end_block.value_or(0);
    }
    return data().tables.Always(from,
                                [&](const auto& tables) { return Reaches(tables, last, job.id); });
  }

  void AuditControllers() override {
    AuditController("sync-keeps-up", amp_, last_.has_outage(),
                    std::bind_front(&SyncReader::Lacks, this));
  }

  std::string Lacks(absl::Time time) const {
    if (hash_.empty()) return "the first response";
    // A new writer can take until the next heartbeat to be noticed.
    const absl::Time earlier = time - kHeartbeatInterval;
    const int64_t writer = data().tables.current().front().writer;
    if (earlier < rpc().began_at || writer == 0 || (job_ != nullptr && job_->id != writer))
      return "";
    const JobHistory& job = amp_.history().jobs.at(writer);
    const auto writes_all = [writer](const DataHistory::Tables& tables) {
      return std::all_of(tables.begin(), tables.end(),
                         [writer](const TableState& table) { return table.writer == writer; });
    };
    if (!data().tables.Always(earlier, writes_all)) return "";
    if (followed_ != &job) return "the writer";
    if (state_ < job.state.IndexAt(time)) return "the job's state";
    const bool conditional = request_.until_case() != v1::WatchSyncRequest::UNTIL_NOT_SET;
    return conditional && Held(earlier, job) && !AwaitsOwnJob(earlier, job) ? "the end" : "";
  }

  // That another name's job has completed the tables says nothing while the dataset's own is to
  // run.
  bool AwaitsOwnJob(absl::Time from, const JobHistory& writer) const {
    if (job_ != nullptr || !request_.has_until_completed() || writer.dataset == dataset_)
      return false;
    const auto unsettled = [](const JobState& state) { return state.exists() && !state.settled(); };
    return std::any_of(amp_.history().jobs.begin(), amp_.history().jobs.end(),
                       [&](const auto& entry) {
                         const JobHistory& job = entry.second;
                         return job.fills_tables && job.dataset == dataset_ && job.hash == hash_ &&
                                job.state.Ever(from, unsettled);
                       });
  }

  const Installation& amp_;
  // Null in a watch by dataset.
  const JobHistory* job_;
  std::string dataset_;
  std::string revision_;
  v1::WatchSyncRequest request_;

  // Of the current call.
  std::string hash_;
  v1::WatchSyncResponse last_;
  const JobHistory* followed_ = nullptr;
  size_t state_ = 0;
  LogPosition place_;
};

}  // namespace

std::unique_ptr<Reader> NewSyncReader(Cluster& cluster) {
  return std::make_unique<SyncReader>(cluster, cluster.random.Pick(cluster.amps));
}

}  // namespace ampgw::simulation
