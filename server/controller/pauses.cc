#include "server/controller/pauses.h"

#include <algorithm>
#include <cstdint>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "server/call/error.h"
#include "server/call/reasons.h"
#include "server/http/date.h"

namespace ampgw::controller {

absl::Duration RequestedPause(const http::Reply& reply, absl::Time amp_time) {
  // One wrong header must not take a controller away for a day.
  constexpr absl::Duration kLongestPause = absl::Minutes(1);
  const std::string& text = reply.retry_after;
  if ((reply.status != 429 && reply.status != 503) || text.empty()) return absl::ZeroDuration();
  absl::Duration pause;
  if (std::all_of(text.begin(), text.end(), absl::ascii_isdigit)) {
    int32_t seconds = 0;
    pause = absl::SimpleAtoi(text, &seconds) ? absl::Seconds(seconds) : kLongestPause;
  } else if (const std::optional<absl::Time> until = http::ParseDate(text)) {
    pause = *until - http::ParseDate(reply.date).value_or(amp_time);
  }
  return std::clamp(pause, absl::ZeroDuration(), kLongestPause);
}

void Pauses::Start(const std::string& credential, int http_status, absl::Time now,
                   absl::Duration length) {
  absl::erase_if(pauses_, [now](const auto& entry) { return entry.second.until <= now; });
  Pause& pause = pauses_[credential];
  if (now + length > pause.until) pause = {now + length, http_status};
}

absl::Status Pauses::Check(const std::string& controller, const std::string& credential,
                           absl::Time now) {
  const auto found = pauses_.find(credential);
  if (found == pauses_.end()) return absl::OkStatus();
  const auto [until, http_status] = found->second;
  if (until <= now) {
    pauses_.erase(found);
    return absl::OkStatus();
  }
  return call::Error(
      http_status == 429 ? absl::StatusCode::kResourceExhausted : absl::StatusCode::kUnavailable,
      {.reason = reason::kControllerBusy,
       .controller = controller,
       .http_status = http_status,
       .retry_delay = until - now},
      absl::StrCat("controller \"", controller, "\": it answered HTTP ", http_status,
                   " and asked for a pause; try again in ",
                   absl::FormatDuration(absl::Ceil(until - now, absl::Seconds(1)))));
}

}  // namespace ampgw::controller
