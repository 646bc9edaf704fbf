#include "client/cli/exit_code.h"

#include <utility>

#include "amp/gateway/errors.h"

namespace ampgw::cli {

absl::Status WithReason(absl::Status status, const char* reason) {
  return amp::gateway::WithErrorInfo(std::move(status), {reason, amp::gateway::kClientDomain, {}});
}

ExitCode ExitCodeFor(const absl::Status& status) {
  const auto info = amp::gateway::GetErrorInfo(status).value_or(amp::gateway::ErrorInfo{});
  if (info.reason == amp::gateway::kOutcomeUnknown) return ExitCode::kOutcomeUnknown;
  if (info.reason == kPlanHasChanges) return ExitCode::kPlanHasChanges;
  // A plan's errors, also when they show only during the apply.
  for (const char* reason :
       {kProjectInvalid, kChecksNotRun, "BREAKING_CHANGE", "HEIGHT_UNKNOWN", "WOULD_GO_BACK"}) {
    if (info.reason == reason) return ExitCode::kBadInput;
  }
  if (info.reason == "ROLLOUT_FAILED") return ExitCode::kJobFailed;
  for (const char* reason :
       {kJobNotCompleted, kTrouble, kCheckFailed, "SETTLED_SHORT", "JOB_DELETED", "TAKEN_OVER",
        "END_BLOCK_TOO_LOW", "END_BEFORE_START", "TOO_MANY_FAILURES", "STALLED"}) {
    if (info.reason == reason) return ExitCode::kJobFailed;
  }
  switch (status.code()) {
    case absl::StatusCode::kOk:
      return ExitCode::kSuccess;
    case absl::StatusCode::kInvalidArgument:
      return ExitCode::kBadInput;
    case absl::StatusCode::kDeadlineExceeded:
      return ExitCode::kTimedOut;
    case absl::StatusCode::kUnavailable:
      return info.metadata.contains("controller") || info.reason == "CONTROLLER_DOWN" ||
                     info.reason == amp::gateway::kIncompleteList
                 ? ExitCode::kControllerUnreachable
                 : ExitCode::kGatewayUnreachable;
    case absl::StatusCode::kNotFound:
      return ExitCode::kNotFound;
    case absl::StatusCode::kUnauthenticated:
    case absl::StatusCode::kPermissionDenied:
      return ExitCode::kDenied;
    default:
      return ExitCode::kOtherError;
  }
}

}  // namespace ampgw::cli
