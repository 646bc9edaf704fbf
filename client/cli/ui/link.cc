#include "client/cli/ui/link.h"

#include <algorithm>

#include "client/cli/ui/records.h"
#include "server/json/writer.h"

namespace ampgw::cli::ui {

bool Link::NoteResponse(Stream stream, const v1::ControllerWatchState& state, absl::Time now) {
  const bool was_live = is_live();
  StreamState& own = streams_.at(static_cast<size_t>(stream));
  own.live = state.caught_up() && !state.has_outage();
  own.problem = state.outage().message();
  if (own.live) own.live_at = now;
  if (was_live || !is_live()) return false;
  live_since_ = now;
  survey_ = absl::OkStatus();
  return true;
}

void Link::NoteBreak(Stream stream, const std::string& why) {
  StreamState& own = streams_.at(static_cast<size_t>(stream));
  own.live = false;
  own.problem = why;
}

void Link::NoteSurvey(const absl::Status& outcome, absl::Time began_at) {
  survey_ = outcome;
  if (outcome.ok()) judged_at_ = began_at;
}

std::string Link::Problem() const {
  for (const StreamState& stream : streams_) {
    if (!stream.problem.empty()) return stream.problem;
  }
  return std::string(survey_.message());
}

std::string Link::Json(const std::string& name) const {
  const bool current = is_live() && survey_.ok() && judged_at_ >= live_since_;
  return ampgw::json::Object()
      .String("name", name)
      .Raw("current", current ? "true" : "false")
      .Raw("streaming", is_live() ? "true" : "false")
      .String("problem", Problem())
      .Raw("heard_at", TimeJson(std::min(streams_[0].live_at, streams_[1].live_at)))
      .Raw("live_since", TimeJson(live_since_))
      .Raw("judged_at", TimeJson(judged_at_))
      .Json();
}

}  // namespace ampgw::cli::ui
