#include "client/cli/reconnections.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "client/cli/exit_code.h"

namespace ampgw::cli {

bool Reconnections::NoteBreak(const absl::Status& cause) {
  // A gateway that never answered is more likely a wrong address than a restart.
  if (!reached_ && ExitCodeFor(cause) == ExitCode::kGatewayUnreachable) return false;
  // A token that was renewed in time is routine.
  const std::string reason = amp::gateway::Reason(cause);
  if (reason == "TOKEN_EXPIRED" && absl::IsUnavailable(cause)) return true;
  if (!told_.insert(reason).second) return true;
  if (absl::IsUnauthenticated(cause)) {
    console_.Warn(
        absl::StrCat(cause.message(), "; waiting up to ",
                     absl::FormatDuration(amp::gateway::ConnectOptions().token_renewal_timeout),
                     " for a new token in its file"));
  } else {
    console_.Warn(absl::StrCat(reason == "DRAINING" ? "the gateway is stopping" : cause.message(),
                               "; reconnecting"));
  }
  return true;
}

void Reconnections::NoteAnswer() {
  reached_ = true;
  if (!std::exchange(told_, {}).empty()) console_.Note({"Reconnected."});
}

}  // namespace ampgw::cli
