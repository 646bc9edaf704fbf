// The plan that an apply began with, as its checkpoints hold it. An apply that goes on after a cut
// plans again, and is then held to this. It makes no request.
//
// It does what it would have done without the cut: it starts a job at most once, whatever has
// become of the job since, and prunes only what was named. Where that cannot give what the project
// says, it is refused.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "server/project/checkpoints.h"
#include "server/project/plan.h"

namespace ampgw::project {

// Adds a checkpoint for the plan, and one for each step.
void Confirm(Planned& planned, const PlanOptions& options, Checkpoints& checkpoints);

// Whether the checkpoints have the step, and not as done.
bool IsOpen(const Checkpoints& checkpoints, const v1::ProjectStep& step);
// The step must be open. Gives the key of its checkpoint.
std::string NoteDone(Checkpoints& checkpoints, const v1::ProjectStep& step);

class Confirmed {
 public:
  static absl::StatusOr<Confirmed> From(const Checkpoints& checkpoints);

  // Gives a new plan's datasets the steps before publishing that are still open, in place of its
  // own.
  void KeepOpenSteps(const Wanted& wanted, v1::ProjectPlan& plan) const;
  // Whether it is still to be retired.
  bool Retires(int dataset, const std::string& hash) const;

  // Gives the steps of the finished plan their old ids, or 0 to a new wait or a repeated
  // registration. The result is the open steps that turn out to be done. An error's message gives
  // only what has changed.
  absl::StatusOr<std::vector<v1::ProjectStep>> Adopt(Planned& planned,
                                                     const PlanOptions& options) const;

 private:
  struct Step {
    uint32_t id = 0;
    v1::ProjectAction action = v1::PROJECT_ACTION_UNSPECIFIED;
    bool done = false;
    // The version that it publishes, or the hash that it retires.
    std::string subject;
    // What it may replace or remove.
    std::set<std::string> terms;
  };

  // Null if there is none.
  const Step* Find(int dataset, v1::ProjectAction action, const std::string& subject = "") const;

  std::string goal_;
  // By the dataset's index in the plan.
  std::multimap<int, Step> steps_;
};

}  // namespace ampgw::project
