// Whether one dataset may be published, judged from successive looks. It makes no request.
//
// `latest` never falls to a lower block than readers had, and a derived dataset is not published
// behind its sources. So it waits for the highest of what it replaces, its sources, and `ready`.
#pragma once

#include <optional>
#include <string>

#include "server/project/checkpoints.h"
#include "server/project/definition/findings.h"
#include "server/project/definition/wanted.h"
#include "server/project/targets.h"
#include "server/watch/progress/relative_end.h"

namespace ampgw::project {

struct WaitOptions {
  absl::Duration stall_timeout;
  // 0: no limit.
  uint32_t max_failures;
  Allowed allowed;
};

// WOULD_GO_BACK or HEIGHT_UNKNOWN, for which no job is to blame.
bool IsAboutHeights(const absl::Status& failure);

class Readiness {
 public:
  struct Look {
    // With the heights of the dataset and of what it replaces, read one right after the other.
    const inventory::Inventory& held;
    // The job that fills its tables, with its error.
    v1::Job job;
    // In the job's current run.
    size_t failures;
    // On Amp's clock, which is ahead of ours by the offset.
    absl::Time now;
    absl::Duration clock_offset;
    // The last one before the version moves. Its sources are not judged again.
    bool last;
    // The block that all its sources are themselves waiting for, if they are. It is only shown.
    std::optional<uint64_t> sources_aim_at;
  };

  // What the limits have counted so far. Each is unset until the first look.
  struct Counts {
    // The job's failures before the wait.
    std::optional<Mark> failed;
    // The blocks that its tables have, and when they last grew.
    std::optional<Mark> advanced;
    // The least that it has been behind what it replaces, and when.
    std::optional<Mark> gained;
  };

  // `resolved` is the registered manifest. The references must outlive it.
  Readiness(const WantedDataset& wanted, const v1::DatasetPlan& plan, v1::Dataset resolved,
            const WaitOptions& options, const Counts& counts = {})
      : wanted_(wanted),
        plan_(plan),
        resolved_(std::move(resolved)),
        options_(options),
        counts_(counts) {}

  // An error if it never will be.
  absl::StatusOr<bool> IsReady(const Look& look);

  // These four are as of the latest look.
  const Counts& counts() const { return counts_; }
  const v1::ProjectProgress& progress() const { return progress_; }
  // As in ProjectStep.
  const std::string& outcome() const { return outcome_; }
  // What it replaces has an unknown height, so only sources that have caught up themselves show
  // that readers lose nothing.
  bool relies_on_ancestors() const { return relies_on_ancestors_; }

 private:
  v1::WatchSyncRequest OwnGoal(const v1::Job& job) const;
  // Whether the job has met `goal`, as a WatchSync would judge it.
  absl::StatusOr<bool> Meets(const v1::WatchSyncRequest& goal, const Look& look);
  absl::Status CheckKnown(const Targets& replaced, const Targets& sources, const Look& look);
  absl::StatusOr<bool> HasReachedReplaced(const Heights& heights, const Heights& served,
                                          const Look& look);
  bool IsSafeMoment(const Heights& heights, const Heights& served, const Look& look);
  void Describe(const v1::WatchSyncRequest& goal, const Heights& heights, const Heights& served,
                const Heights& sources, const Look& look);
  std::string ReplacedName() const;

  const WantedDataset& wanted_;
  const v1::DatasetPlan& plan_;
  const v1::Dataset resolved_;
  const WaitOptions& options_;

  Counts counts_;
  bool has_read_ = false;
  watch::RelativeEndWatch end_watch_;
  watch::Trend trend_;
  Pursuit sources_;
  // A table of a published raw version that is filled anew must reach the others.
  Pursuit siblings_;
  // Its heights when its sources were last judged. Tables that are made anew must get there again.
  Heights kept_up_at_;
  // Of the look before.
  Heights heights_;
  Heights served_;
  absl::Time looked_at_;
  bool replaced_moves_ = false;
  std::optional<absl::Time> first_last_look_at_;

  v1::ProjectProgress progress_;
  std::string outcome_;
  bool relies_on_ancestors_ = false;
};

}  // namespace ampgw::project
