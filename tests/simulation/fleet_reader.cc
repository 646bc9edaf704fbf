// A reader of WatchJobs. It keeps a copy of the fleet's jobs, which must converge on Amp's.
#include "amp/gateway/v1/job_service.pb.h"
#include "tests/simulation/readers.h"

namespace ampgw::simulation {
namespace {

class FleetReader : public Reader {
 public:
  explicit FleetReader(Cluster& cluster) : Reader(cluster, cluster.AnyUser()) {
    if (cluster.random.Percent(50))
      request_.add_controllers(cluster.random.Pick(cluster.amps).name());
    if (cluster.random.Percent(20)) request_.set_dataset(cluster.random.Pick(kDatasets));
    request_.set_include_settled(cluster.random.Percent(40));
    request_.set_include_progress(cluster.random.Percent(25));
  }

  void Connect() override {
    views_.clear();
    for (const Installation& amp : cluster_.amps) {
      if (request_.controllers().empty() || request_.controllers(0) == amp.name())
        views_[amp.name()];
    }
    Call<v1::WatchJobsResponse>(request_, std::bind_front(&FleetReader::Take, this));
  }

 private:
  struct Copy {
    LogPosition place;
    size_t state = 0;
    bool deleted = false;
  };
  // What it knows of one controller.
  struct View {
    std::map<const JobHistory*, Copy> jobs;
    absl::Time caught_up_at = absl::InfiniteFuture();
    bool in_outage = false;
    absl::Time outage_ended_at = absl::InfinitePast();
  };

  std::vector<const Installation*> Controllers() const override {
    std::vector<const Installation*> amps;
    amps.reserve(views_.size());
    for (const auto& [name, view] : views_) amps.push_back(&cluster_.Named(name));
    return amps;
  }

  bool Wants(const JobHistory& job) const {
    return request_.dataset().empty() || request_.dataset() == job.dataset;
  }

  void Take(const v1::WatchJobsResponse& response) {
    for (const v1::JobChange& change : response.changes()) {
      const Installation& amp = cluster_.Named(change.job().controller());
      const JobHistory* found = Identify(amp, change.job());
      if (found == nullptr) return;
      const JobHistory& job = *found;
      const bool wanted = views_.contains(amp.name()) && Wants(job);
      Expect("fleet-filter", wanted, "got job ", job.id, " of ", amp.name());
      if (wanted) TakeChange(change, job, views_.at(amp.name()));
      if (change.has_progress()) CheckProgress(amp, job, change.progress());
    }
    for (const v1::ControllerWatchState& state : response.controllers()) {
      View& view = views_.at(state.controller());
      if (state.caught_up()) view.caught_up_at = std::min(view.caught_up_at, cluster_.Now());
      if (view.in_outage && !state.has_outage()) view.outage_ended_at = cluster_.Now();
      view.in_outage = state.has_outage();
    }
  }

  void TakeChange(const v1::JobChange& change, const JobHistory& job, View& view) {
    // Events from before the snapshot may come or not; none from after it may be left out.
    const LogPosition first = {0, job.EventsAt(std::min(view.caught_up_at, cluster_.Now()))};
    Copy& copy = view.jobs.try_emplace(&job, Copy{first}).first->second;
    Expect("job-moves-forward", !copy.deleted, "got job ", job.id, " after its deletion");
    TakeState(job, change.job(), copy.state);
    for (const v1::JobEvent& event : change.events()) {
      TakeEvent("fleet-events", job, event, copy.place);
    }
    if (!change.deleted()) return;
    copy.deleted = true;
    Expect("deletion-is-true", job.DeletedBy(cluster_.Now()), "lost job ", job.id,
           ", which exists");
  }

  bool CheckEnd(const absl::Status&) override { return false; }

  void AuditControllers() override {
    for (const auto& entry : views_) {
      const Installation& amp = cluster_.Named(entry.first);
      const View& view = entry.second;
      AuditController("fleet-keeps-up", amp, view.in_outage, [&](absl::Time time) -> std::string {
        if (view.caught_up_at == absl::InfiniteFuture()) {
          return view.outage_ended_at < cluster_.Now() - kPromptly ? "the snapshot" : "";
        }
        for (const JobHistory& job : amp.history().jobs) {
          if (Wants(job) && IsBehind(view, job, time)) return absl::StrCat("news of job ", job.id);
        }
        return "";
      });
    }
  }

  bool IsBehind(const View& view, const JobHistory& job, absl::Time time) const {
    const auto found = view.jobs.find(&job);
    const Copy* copy = found == view.jobs.end() ? nullptr : &found->second;
    if (job.DeletedBy(cluster_.Now())) {
      return copy != nullptr && !copy->deleted && job.DeletedBy(time - kDeletionDelay) &&
             view.caught_up_at < time - kDeletionDelay &&
             view.outage_ended_at < cluster_.Now() - kDeletionDelay;
    }
    const size_t state = job.state.IndexAt(time);
    if (copy != nullptr) return copy->state < state || copy->place.latest < job.EventsAt(time);
    // The snapshot leaves out a job that was settled at some moment while it was made.
    for (size_t index = state; index <= job.state.IndexAt(std::max(time, view.caught_up_at));
         ++index) {
      const auto& [since, value] = job.state.entries()[index];
      const bool left_out =
          value.settled() && !request_.include_settled() && since <= view.caught_up_at;
      if (!value.exists() || left_out) return false;
    }
    return true;
  }

  v1::WatchJobsRequest request_;
  std::map<std::string, View> views_;
};

}  // namespace

std::unique_ptr<Reader> NewFleetReader(Cluster& cluster) {
  return std::make_unique<FleetReader>(cluster);
}

}  // namespace ampgw::simulation
