#include "client/cli/reconnections.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "client/cli/exit_code.h"

namespace ampgw::cli {

bool Reconnections::NoteBreak(const absl::Status& cause) {
  // A gateway that never answered is more likely a wrong address than a restart.
  if (!reached_ && ExitCodeFor(cause) == ExitCode::kGatewayUnreachable) return false;
  if (!std::exchange(reconnecting_, true))
    console_.Warn(absl::StrCat(cause.message(), "; reconnecting"));
  return true;
}

void Reconnections::NoteAnswer() {
  reached_ = true;
  if (std::exchange(reconnecting_, false)) console_.Note({"Reconnected."});
}

}  // namespace ampgw::cli
