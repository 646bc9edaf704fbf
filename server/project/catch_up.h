// Looks at the datasets of one group while they catch up. It reads, and readiness.h judges.
//
// A WatchSync would not do: it has one fixed target, and each would read the controller's lists.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "server/project/failures.h"
#include "server/project/readiness.h"
#include "server/project/reporter.h"
#include "server/project/rpcs.h"

namespace ampgw::project {

// An outage makes each answer false, and is reported. So does a failure that a restart or a lagging
// replica could explain, until it has lasted for `resume_grace`.
class CatchUp {
 public:
  // `planned` is what the plan saw. The references must outlive it.
  CatchUp(Rpcs rpcs, const WaitOptions& options, const inventory::Inventory& planned,
          Reporter& reporter, Failures& failures)
      : rpcs_(std::move(rpcs)),
        options_(options),
        planned_(planned),
        reporter_(reporter),
        failures_(failures) {}

  // Within a round, a source that several datasets read is looked at once.
  void BeginRound() { looked_at_.clear(); }

  // Whether the dataset may be published. `last` is as in Readiness::Look. `step` gets the job and
  // the outcome. The first two must outlive this object.
  Task<bool> IsReady(const WantedDataset& dataset, const v1::DatasetPlan& plan,
                     v1::ProjectStep& step, bool last);

  // Whether its ancestors have caught up. Amp takes a relative end from the sources' height when
  // the job starts: END_BEFORE_START if that would lie before block 0.
  Task<bool> MayDeploy(const WantedDataset& dataset, const v1::DatasetPlan& plan);

 private:
  struct Wait {
    std::optional<Readiness> readiness = {};
    std::optional<absl::Time> failing_since = {};
    // The job's `updated_at` at the last look that failed.
    absl::Time failing_job_at = {};
    v1::ProjectProgress reported = {};
  };
  struct Ancestor {
    Pursuit pursuit;
    HeadWatch head;
    bool caught_up = false;
  };

  std::optional<uint64_t> LowestTargetOfSources(const WantedDataset& dataset) const;
  Task<void> LookAtOnce(amp::DatasetRef pinned);
  Task<bool> Look(const WantedDataset& dataset, const v1::DatasetPlan& plan, v1::ProjectStep& step,
                  bool last);
  Task<bool> HaveAncestorsCaughtUp(std::string hash);
  Task<bool> HasCaughtUp(amp::DatasetRef ancestor);
  absl::StatusOr<bool> Believe(const WantedDataset& dataset, const v1::DatasetPlan& plan,
                               absl::StatusOr<bool> answer);

  const Rpcs rpcs_;
  const WaitOptions& options_;
  const inventory::Inventory& planned_;
  Reporter& reporter_;
  Failures& failures_;
  // By `namespace/name`.
  std::map<std::string, Wait> waits_;
  // Both by hash.
  std::map<std::string, Ancestor> ancestors_;
  std::set<std::string> looked_at_;
};

}  // namespace ampgw::project
