#pragma once

#include "absl/status/status.h"

namespace ampgw::cli {

// docs/cli.md explains each. Scripts depend on the numbers.
enum class ExitCode {
  kSuccess = 0,
  kOtherError = 1,
  kBadInput = 2,
  kJobFailed = 3,
  kTimedOut = 4,
  kGatewayUnreachable = 5,
  kControllerUnreachable = 6,
  kNotFound = 7,
  kDenied = 8,
  kOutcomeUnknown = 9,
  kPlanHasChanges = 10,
};

// The reason of the error that a command makes of a job that settled without completing.
inline constexpr char kJobNotCompleted[] = "JOB_NOT_COMPLETED";

// The same for what `status --check` finds.
inline constexpr char kTrouble[] = "TROUBLE";

// The gateway gives these three too.
inline constexpr char kProjectInvalid[] = "PROJECT_INVALID";
inline constexpr char kCheckFailed[] = "CHECK_FAILED";
inline constexpr char kChecksNotRun[] = "CHECKS_NOT_RUN";
// What `plan --exit-code` ends with. It is an answer, and is not shown as an error.
inline constexpr char kPlanHasChanges[] = "PLAN_HAS_CHANGES";

// `status` with a reason of the command's own.
absl::Status WithReason(absl::Status status, const char* reason);

ExitCode ExitCodeFor(const absl::Status& status);

}  // namespace ampgw::cli
