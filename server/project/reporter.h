// The responses of an apply. The apply never waits for its reader: this holds the steps' changes,
// which the plan bounds, the jobs' failures, and only the latest progress of each dataset.
#pragma once

#include <deque>
#include <map>
#include <string>

#include "amp/gateway/v1/project_service.pb.h"
#include "server/async/wait.h"
#include "server/call/wire.h"

namespace ampgw::project {

class Reporter {
 public:
  explicit Reporter(async::Scheduler& scheduler) : changed_(scheduler) {}

  // Sets the step's state, and reports it.
  void Set(v1::ProjectStep& step, v1::ProjectStepState state);
  void Report(v1::ProjectProgress progress);
  void Report(v1::ProjectJobFailure failure);
  // Nothing more will be reported.
  void Close();

  // Sends what is reported, and heartbeats. Ends once it is closed and all has been sent.
  Task<void> Run(call::Send send, async::Cancellation cancellation, absl::Duration heartbeat);

 private:
  v1::ApplyProjectResponse TakeBatch();

  std::deque<v1::ProjectStep> steps_;
  std::deque<v1::ProjectJobFailure> failures_;
  std::map<std::string, v1::ProjectProgress> progress_;
  bool closed_ = false;
  async::Signal changed_;
};

}  // namespace ampgw::project
