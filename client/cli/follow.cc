#include "client/cli/follow.h"

#include <map>
#include <set>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "client/cli/exit_code.h"
#include "client/cli/reconnections.h"
#include "client/cli/views/catalog_view.h"
#include "client/cli/views/progress_view.h"

namespace ampgw::cli {
namespace {

// What every stream shows in the same way: outages, reconnections, events and progress.
class Follower {
 public:
  Follower(Invocation& run, bool reached) : run_(run), reconnections_(run.console, reached) {
    run.console.terminal().end_with_reader();
  }
  ~Follower() { run_.console.KeepLive(); }

  amp::gateway::CallOptions Options() {
    amp::gateway::CallOptions options = run_.options;
    options.reconnect.on_retry = [this](const absl::Status& cause, absl::Duration) {
      return reconnections_.NoteBreak(cause);
    };
    return options;
  }

  void NoteAnswer() { reconnections_.NoteAnswer(); }

  // Call it first for each response. Returns whether to go on.
  bool Receive(const Message& response) {
    NoteAnswer();
    if (run_.json) run_.console.Print({{ToJson(response)}});
    return !run_.console.broken();
  }

  // Says when an outage begins and ends. `outage` is empty while the controller answers.
  void ShowOutage(const std::string& key, const v1::ControllerOutage& outage) {
    if (outage.controller().empty()) {
      if (const auto ended = down_.extract(key)) {
        run_.console.Note({"Controller \"", ended.mapped(), "\" answers again."});
      }
    } else if (down_.emplace(key, outage.controller()).second) {
      run_.console.Warn(absl::StrCat("controller \"", outage.controller(),
                                     "\" has not answered since ", FormatTime(outage.since()), ": ",
                                     outage.message()));
    }
  }

  // Says when a worker dies, and when it holds up no watched job any more. Those of `key` that are
  // not in `dead` are back, or their jobs have settled or moved.
  void ShowDeadWorkers(const std::string& key, const std::vector<v1::DeadWorker>& dead) {
    std::set<std::string> before = std::exchange(dead_workers_[key], {});
    for (const v1::DeadWorker& worker : dead) {
      dead_workers_[key].insert(worker.node_id());
      if (before.erase(worker.node_id()) > 0) continue;
      run_.console.Warn(absl::StrCat("worker \"", worker.node_id(), "\"", key.empty() ? "" : " of ",
                                     key, " has sent no heartbeat since ",
                                     FormatTime(worker.heartbeat_at()),
                                     ", so its jobs cannot move"));
    }
    for (const std::string& name : before) {
      run_.console.Note({"Worker \"", name, "\" is back, or no watched job needs it."});
    }
  }
  template <typename Response>
  void ShowDeadWorker(const Response& response) {
    if (response.has_dead_worker()) return ShowDeadWorkers("", {response.dead_worker()});
    if (!response.has_outage()) ShowDeadWorkers("", {});
  }

  // Prints the events, then the job's status if no event told of it.
  void ShowEvents(const std::string& label,
                  const google::protobuf::RepeatedPtrField<v1::JobEvent>& events,
                  const v1::Job& job) {
    std::string& shown = statuses_[label];
    Lines lines;
    for (const v1::JobEvent& event : events) {
      lines.push_back(EventLine(label, event));
      shown = event.status_text();
    }
    if (!job.status_text().empty() && job.status_text() != shown) {
      lines.push_back(EventLine(label, StatusAsEvent(job)));
      shown = job.status_text();
    }
    Print(lines);
  }

  void ForgetJobsOf(const std::string& controller) {
    const auto is_its = [prefix = absl::StrCat("job ", controller, "/")](const auto& shown) {
      return shown.first.starts_with(prefix);
    };
    std::erase_if(statuses_, is_its);
    std::erase_if(ranges_, is_its);
  }

  // A line for each table that has moved.
  void LogProgress(const std::string& prefix, const v1::JobProgress& progress) {
    Lines lines;
    for (const v1::TableProgress& table : progress.tables()) {
      const std::string ranges = PositionOf(table);
      const auto [known, is_new] = ranges_.try_emplace(prefix + table.name(), ranges);
      if (std::exchange(known->second, ranges) != ranges || is_new) {
        lines.push_back({prefix, ProgressSentence(table)});
      }
    }
    Print(lines);
  }

  // For the streams that follow one job at a time.
  template <typename Response>
  bool ShowOneJob(const Response& response) {
    if (!Receive(response)) return false;
    ShowOutage("", response.outage());
    if (response.has_job()) job_ = response.job();
    ShowEvents("job " + FormatJob(job_), response.events(), response.job());
    ShowDeadWorker(response);
    if (!response.has_progress() || run_.json) return true;
    const Terminal& terminal = run_.console.terminal();
    if (terminal.live) {
      run_.console.ShowLive(ProgressBars(response.progress(), terminal.size().columns));
    } else {
      LogProgress("", response.progress());
    }
    return true;
  }

  void Print(const Lines& lines) {
    if (!run_.json && !lines.empty()) run_.console.Print(lines);
  }

  // The last line, below the bars.
  void Conclude(const std::string& sentence) {
    run_.console.KeepLive();
    Print({{sentence}});
  }

  v1::Job& job() { return job_; }

 private:
  Invocation& run_;
  Reconnections reconnections_;
  v1::Job job_;
  std::map<std::string, std::string> down_;
  std::map<std::string, std::set<std::string>> dead_workers_;
  std::map<std::string, std::string> statuses_;
  std::map<std::string, std::string> ranges_;
};

absl::Status Conclude(Follower& follower, const v1::Job& job) {
  if (job.status() == v1::JOB_STATUS_COMPLETED) {
    follower.Conclude(absl::StrCat("Job ", FormatJob(job), " completed."));
    return absl::OkStatus();
  }
  const std::string cause = job.has_error() ? ": " + FormatError(job.error()) : "";
  return amp::gateway::WithErrorInfo(
      absl::FailedPreconditionError(
          absl::StrCat("job ", FormatJob(job), " ended as ", job.status_text(), cause)),
      {kJobNotCompleted, amp::gateway::kClientDomain, {}});
}

}  // namespace

absl::Status FollowJob(Invocation& run, const v1::WatchJobRequest& request, bool reached) {
  Follower follower(run, reached);
  follower.job().set_controller(request.job().controller());
  follower.job().set_id(request.job().id());
  const auto show = [&](const auto& response) { return follower.ShowOneJob(response); };
  absl::Status status = run.client.Watch(request, show, follower.Options());
  if (!status.ok() || run.console.broken()) return status;
  return Conclude(follower, follower.job());
}

absl::Status FollowSync(Invocation& run, const v1::WatchSyncRequest& request, bool reached) {
  Follower follower(run, reached);
  const auto show = [&](const v1::WatchSyncResponse& response) {
    const bool more = follower.ShowOneJob(response);
    if (response.reached()) follower.Conclude(ShortHash(response.dataset()) + " is ready.");
    return more;
  };
  return run.client.Watch(request, show, follower.Options());
}

absl::Status FollowJobs(Invocation& run, const v1::WatchJobsRequest& request) {
  Follower follower(run, false);
  const auto show = [&](const v1::WatchJobsResponse& response) {
    if (!follower.Receive(response)) return false;
    for (const auto& state : response.controllers()) {
      follower.ShowOutage(state.controller(), state.outage());
      if (state.caught_up() && !state.has_outage()) {
        follower.ShowDeadWorkers(state.controller(),
                                 {state.dead_workers().begin(), state.dead_workers().end()});
      }
      if (!state.reset()) continue;
      run.console.Warn(absl::StrCat("controller \"", state.controller(),
                                    "\" no longer has the jobs that it had; starting again"));
      follower.ForgetJobsOf(state.controller());
    }
    for (const v1::JobChange& change : response.changes()) {
      v1::Job job = change.job();
      if (change.deleted()) {
        job.set_status_text("DELETED");
        job.clear_error();
        job.clear_node_id();
        job.mutable_updated_at()->set_seconds(absl::ToUnixSeconds(absl::Now()));
      }
      const std::string label = absl::StrCat("job ", FormatJob(job), "  ",
                                             job.dataset().empty() ? job.kind() : job.dataset());
      follower.ShowEvents(label, change.events(), job);
      follower.LogProgress(label + "  ", change.progress());
    }
    return true;
  };
  return run.client.Watch(request, show, follower.Options());
}

absl::Status FollowDatasets(Invocation& run) {
  Follower follower(run, false);
  const auto show = [&](const v1::WatchDatasetsResponse& response) {
    if (!follower.Receive(response)) return false;
    for (const auto& state : response.controllers()) {
      follower.ShowOutage(state.controller(), state.outage());
      if (!state.reset()) continue;
      run.console.Warn(absl::StrCat("controller \"", state.controller(),
                                    "\" has too many datasets to resume from; starting again"));
    }
    for (const v1::DatasetChange& change : response.changes()) {
      follower.Print(DatasetChangeLines(change));
    }
    return true;
  };
  return run.client.Watch(run.As<v1::WatchDatasetsRequest>(), show, follower.Options());
}

absl::Status WaitForJob(Invocation& run) {
  const auto& request = run.As<v1::WaitJobRequest>();
  Follower follower(run, false);
  v1::WaitJobResponse settled;
  v1::WatchJobRequest watch;
  *watch.mutable_job() = request.job();
  watch.set_skip_history(true);
  watch.set_omit_progress(true);
  const auto keep_job = [&](const v1::WatchJobResponse& response) {
    follower.NoteAnswer();
    follower.ShowOutage("", response.outage());
    if (response.has_job()) *settled.mutable_job() = response.job();
    follower.ShowDeadWorker(response);
    return true;
  };
  absl::Status status = run.extras.contains("--unary")
                            ? run.client.CallDynamic(request, settled, run.options)
                            : run.client.Watch(watch, keep_job, follower.Options());
  if (!status.ok()) return status;
  follower.Receive(settled);
  return Conclude(follower, settled.job());
}

}  // namespace ampgw::cli
