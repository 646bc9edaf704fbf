// Carries out the steps of a plan that has no errors. It decides nothing but their order.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "server/project/catch_up.h"
#include "server/project/data_checks.h"
#include "server/project/plan.h"
#include "server/project/rpcs.h"

namespace ampgw::project {

class Rollout {
 public:
  // The references must outlive it.
  Rollout(Rpcs rpcs, const WaitOptions& waiting, Reporter& reporter,
          const v1::ApplyProjectRequest& request, Planned& planned);

  // Gives the first failure. Every step is DONE, FAILED or SKIPPED afterwards, unless it ends OK
  // because the caller has checks to run.
  Task<void> Run();

 private:
  // Indexes into the plan's datasets, dependencies first.
  using Group = std::vector<int>;
  struct Source {
    int index;
    // Its job has ended without making the tables.
    bool settled;
  };
  struct Publication {
    int index;
    const WantedDataset& dataset;
    const v1::DatasetPlan& plan;
    v1::ProjectStep& step;
  };

  Task<void> RunPhases();
  // Goes on after an error in one dataset's content, so that all of them show at once.
  Task<void> RegisterAll();
  Task<void> RegisterOne(int index, v1::ProjectStep& step);
  // Judges the versions whose tables only registering has shown.
  Task<void> CheckVersions();
  // So that a guard refuses before the backfill, and not with a group half published.
  Task<void> CheckPublishes();
  bool NeedsSourcesCaughtUp(int index) const;
  Task<void> DeployAll();
  Task<void> DeployOne(int index, v1::ProjectStep& step);
  // The dependency that a deploy has to wait for. Unset if the project deploys none of them.
  Task<std::optional<Source>> FindLateSource(int index);
  Task<void> WaitAndPublish(const Group& group);
  // Deploys what has waited for its sources, until each has been seen to be ready. Gives the number
  // of rounds.
  Task<int> WaitFor(CatchUp& catch_up, Group waiting);
  Task<bool> TakeTurn(CatchUp& catch_up, int index, const std::set<int>& behind);
  Task<void> PublishOne(CatchUp& catch_up, int index, v1::ProjectStep& step);
  Task<void> Prune();

  // Each marks the step, and gives the error for the call. The second adds the diagnosis of the
  // dataset `cause`.
  absl::Status Fail(v1::ProjectStep& step, const Place& place, const absl::Status& error);
  Task<void> FailForJob(v1::ProjectStep& step, int cause, absl::Status error);

  // Null when the dataset has no such step.
  v1::ProjectStep* Find(int index, v1::ProjectAction action);
  // Its DEPLOY or RESTART, or null.
  v1::ProjectStep* FindStart(int index);
  std::vector<Publication> PublicationsOf(const Group& group);
  amp::DatasetRef Pinned(int index) const;

  const Rpcs rpcs_;
  const WaitOptions& waiting_;
  Reporter& reporter_;
  const v1::ApplyProjectRequest& request_;
  const Wanted& wanted_;
  const Observed& observed_;
  v1::ProjectPlan& plan_;
  const std::vector<Retirement>& retirements_;
  Failures failures_;
  CheckGate gate_;
  // The datasets whose deploy waits until their sources have caught up, and their readers.
  std::set<int> deferred_;
  // By number. One whose deploy has failed is removed.
  std::map<uint32_t, Group> groups_;
  absl::Status failure_;
};

}  // namespace ampgw::project
