// When to ask for a controller's health again. No stream carries it, and a survey costs Amp about
// two requests for each dataset that the gateway has not cached. So it is asked for when a stream
// tells of a change, within a budget, and otherwise seldom.
#pragma once

#include <cstddef>

#include "absl/time/time.h"

namespace ampgw::cli::ui {

class SurveySchedule {
 public:
  // Why a verdict may no longer hold, from the weakest cause on.
  enum class Cause {
    kNone,
    // A table that stood still has grown, or one that should grow stands still.
    kProgress,
    // A job, a worker or a version has changed.
    kChange,
    // A person asks, or the streams have begun anew. The budget does not hold it back.
    kDemand,
  };

  void Note(Cause cause);
  // At the start of a survey, which answers every cause so far.
  void NoteStart(size_t datasets, absl::Time now);
  // At its end. `in_doubt`: it failed, or gave a verdict that time alone is likely to change.
  void NoteEnd(bool in_doubt, absl::Time now);

  // May be in the past.
  absl::Time Next() const;

 private:
  // From when the budget holds this many surveys.
  absl::Time Affordable(double surveys) const;

  Cause cause_ = Cause::kNone;
  double datasets_ = 0;
  absl::Time started_at_ = absl::InfinitePast();
  absl::Time ended_at_ = absl::InfinitePast();
  // When the budget will be full again.
  absl::Time repaid_at_ = absl::InfinitePast();
  bool in_doubt_ = false;
  absl::Duration follow_up_;
};

}  // namespace ampgw::cli::ui
