// Whether what is known of one controller is current, and if not, why.
#pragma once

#include <array>
#include <string>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "amp/gateway/v1/job_service.pb.h"
#include "client/cli/views/format.h"

namespace ampgw::cli::ui {

enum class Stream { kJobs, kDatasets };

class Link {
 public:
  // True if this makes both streams live, which they were not.
  bool NoteResponse(Stream stream, const v1::ControllerWatchState& state, absl::Time now);
  // `why` is empty for a stream that was closed because no page was open.
  void NoteBreak(Stream stream, const std::string& why);
  void NoteSurvey(const absl::Status& outcome, absl::Time began_at);

  // Both streams are caught up, and have no outage.
  bool is_live() const { return streams_[0].live && streams_[1].live; }
  // Neither live nor known to be in trouble.
  bool is_starting() const { return !is_live() && Problem().empty(); }

  std::string Json(const std::string& name) const;

 private:
  struct StreamState {
    bool live = false;
    std::string problem;
    absl::Time live_at = absl::InfinitePast();
  };

  std::string Problem() const;

  std::array<StreamState, 2> streams_;
  absl::Time live_since_ = absl::InfinitePast();
  absl::Time judged_at_ = absl::InfinitePast();
  absl::Status survey_;
};

}  // namespace ampgw::cli::ui
