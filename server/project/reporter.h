// The responses of an apply. The apply never waits for its reader: this holds the steps' changes,
// which the plan bounds, the jobs' failures, and only the latest of each progress and mark.
//
// A step or a failure travels with the checkpoint that says it was told, so each is told once.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "amp/gateway/v1/project_service.pb.h"
#include "server/async/wait.h"
#include "server/call/wire.h"
#include "server/project/checkpoints.h"

namespace ampgw::project {

class Reporter {
 public:
  // The reader has `checkpoints`.
  Reporter(async::Scheduler& scheduler, Checkpoints checkpoints)
      : checkpoints_(std::move(checkpoints)), changed_(scheduler) {}

  // Sets the step's state, and reports it unless the reader knows it as done or not at all.
  void Set(v1::ProjectStep& step, v1::ProjectStepState state);
  void Report(v1::ProjectProgress progress);
  void Report(v1::DatasetChecks checks);
  // `told` is kept under `key`.
  void Report(v1::ProjectJobFailure failure, const std::string& key, const Mark& told);

  // For the rest of this call, and for one that goes on after it.
  void Keep(const std::string& key, const Mark& mark);
  std::optional<Mark> Recall(const std::string& key) const;

  // Nothing more will be reported.
  void Close();

  // Sends what is reported, and heartbeats. Ends once it is closed and all has been sent.
  Task<void> Run(call::Send send, async::Cancellation cancellation, absl::Duration heartbeat);

 private:
  v1::ApplyProjectResponse TakeBatch();

  Checkpoints checkpoints_;
  // Each has one step, one failure or one dataset's checks.
  std::deque<v1::ApplyProjectResponse> news_;
  std::map<std::string, v1::ProjectProgress> progress_;
  std::set<std::string> unsent_marks_;
  bool closed_ = false;
  async::Signal changed_;
};

}  // namespace ampgw::project
