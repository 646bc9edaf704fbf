// A reader of WatchJob. Its place in the job's log outlives its calls.
#include "amp/gateway/v1/job_service.pb.h"
#include "tests/simulation/readers.h"
#include "tests/simulation/reads.h"

namespace ampgw::simulation {
namespace {

class JobReader : public Reader {
 public:
  // What a caller keeps in order to resume.
  struct Checkpoint {
    std::string token;
    // Unset until a stream that skips the history has said where it starts.
    std::optional<LogPosition> place;
    // The token proves that the job existed.
    bool knows_job = false;
    bool from_deploy = false;
  };

  JobReader(Cluster& cluster, const Installation& amp, const JobHistory& job, Checkpoint start)
      : Reader(cluster), amp_(amp), job_(job), at_(std::move(start)) {
    *request_.mutable_job() = RefOf(amp, job);
    request_.set_skip_history(!at_.place.has_value());
    request_.set_follow(cluster.random.Percent(50));
    request_.set_omit_progress(cluster.random.Percent(40));
  }

  void Connect() override {
    // Responses that were on their way are lost with the connection.
    if (!kept_.empty() && cluster_.random.Percent(30)) at_ = cluster_.random.Pick(kept_);
    resumed_ = !kept_.empty();
    request_.set_resume_token(at_.token);
    state_ = 0;
    last_ = {};
    progress_.reset();
    Call<v1::WatchJobResponse>(request_, std::bind_front(&JobReader::Take, this));
  }

 private:
  void Take(const v1::WatchJobResponse& response) {
    if (response.has_job()) {
      TakeState(job_, response.job(), state_);
      at_.knows_job = true;
      if (!at_.place)
        at_.place = {job_.EventsAt(amp_.EarliestVisible(rpc().began_at)), job_.log.size()};
    }
    for (const v1::JobEvent& event : response.events()) {
      const Check check = std::exchange(at_.from_deploy, false) ? Check("deploy-token")
                          : resumed_                            ? Check("events-after-resume")
                                                                : Check("events");
      Expect(check, at_.place && at_.place->Take(job_, event), "got event ", event.id(),
             " out of turn");
    }
    if (response.has_progress()) CheckProgress(amp_, progress_.emplace(response.progress()));
    Expect("token-on-every-response", !response.resume_token().empty(), "got no token");
    at_.token = response.resume_token();
    kept_.push_back(at_);
    last_ = response;
  }

  bool CheckEnd(const absl::Status& status) override {
    if (absl::IsNotFound(status)) {
      const bool not_yet_created =
          !at_.knows_job && !job_.state.At(amp_.EarliestVisible(rpc().began_at)).exists();
      Expect("deletion-is-true", job_.DeletedBy(cluster_.Now()) || not_yet_created,
             "lost a job that exists");
      return true;
    }
    if (!status.ok() || request_.follow()) return false;
    const JobState& state = job_.state.entries()[state_].value;
    const auto is_last = [this](const JobState& one) { return one.Is(last_.job()); };
    Expect("ok-is-settled",
           state.settled() && job_.state.Ever(amp_.EarliestVisible(rpc().began_at), is_last),
           "is OK without a job that is settled now");
    Expect("events", at_.place && at_.place->latest >= state.events, "is OK before the last event");
    if (!request_.omit_progress() && cluster_.Calm(rpc(), &amp_)) {
      const absl::Time ended_at = job_.state.entries()[state_].since;
      Expect("last-reading",
             last_.has_progress() && TimeOf(last_.progress().observed_at()) >= ended_at,
             "is OK without a reading from after the job's end");
    }
    return true;
  }

  void AuditControllers() override {
    AuditController("job-keeps-up", amp_, last_.has_outage(),
                    std::bind_front(&JobReader::Lacks, this));
  }

  std::string Lacks(absl::Time time) const {
    if (job_.DeletedBy(cluster_.Now())) {
      const bool overdue =
          std::max(job_.state.entries().back().since, rpc().began_at) < time - kDeletionDelay;
      return overdue ? "the deletion" : "";
    }
    if (state_ < job_.state.IndexAt(time)) return "the job's state";
    if (at_.place && at_.place->latest < job_.EventsAt(time)) return "an event";
    const absl::Time earlier = time - kProgressInterval;
    if (earlier < rpc().began_at) return "";
    if (!request_.follow() && job_.state.Always(earlier, std::mem_fn(&JobState::settled)) &&
        job_.state.IndexAt(earlier) == state_) {
      return "the end";
    }
    const auto running = [](const JobState& state) { return state.status == "RUNNING"; };
    if (request_.omit_progress() || !job_.state.Always(earlier, running)) return "";
    return progress_ && ProgressHeld(amp_, *progress_, earlier) ? "" : "the progress";
  }

  const Installation& amp_;
  const JobHistory& job_;
  v1::WatchJobRequest request_;
  Checkpoint at_;
  std::vector<Checkpoint> kept_;

  // Of the current call.
  bool resumed_ = false;
  size_t state_ = 0;
  v1::WatchJobResponse last_;
  std::optional<v1::JobProgress> progress_;
};

}  // namespace

std::unique_ptr<Reader> NewJobReader(Cluster& cluster) {
  const Installation& amp = cluster.random.Pick(cluster.amps);
  const JobHistory* job = AnyJob(cluster, amp);
  if (job == nullptr) return nullptr;
  JobReader::Checkpoint start;
  if (cluster.random.Percent(70)) start.place = LogPosition();
  return std::make_unique<JobReader>(cluster, amp, *job, start);
}

std::unique_ptr<Reader> NewRunReader(Cluster& cluster, const Installation& amp,
                                     const JobHistory& job, const std::string& token,
                                     LogPosition place) {
  return std::make_unique<JobReader>(
      cluster, amp, job,
      JobReader::Checkpoint{token, place, /*knows_job=*/true, /*from_deploy=*/true});
}

}  // namespace ampgw::simulation
