// The gateway's own error reasons. Programs branch on them, so a released one never changes.
// docs/api-conventions.md gives each one's code and meaning.
#pragma once

namespace ampgw::reason {

// The request.
inline constexpr char kInvalidRequest[] = "INVALID_REQUEST";
inline constexpr char kInvalidName[] = "INVALID_NAME";
inline constexpr char kInvalidDocument[] = "INVALID_DOCUMENT";
inline constexpr char kInvalidPageToken[] = "INVALID_PAGE_TOKEN";
inline constexpr char kInvalidResumeToken[] = "INVALID_RESUME_TOKEN";

// Routing.
inline constexpr char kControllerRequired[] = "CONTROLLER_REQUIRED";
inline constexpr char kUnknownController[] = "UNKNOWN_CONTROLLER";
inline constexpr char kAmbiguousDataset[] = "AMBIGUOUS_DATASET";

// Talking to Amp.
inline constexpr char kControllerDown[] = "CONTROLLER_DOWN";
inline constexpr char kControllerSlow[] = "CONTROLLER_SLOW";
inline constexpr char kControllerBusy[] = "CONTROLLER_BUSY";
inline constexpr char kControllerRemoved[] = "CONTROLLER_REMOVED";
inline constexpr char kOutcomeUnknown[] = "OUTCOME_UNKNOWN";
inline constexpr char kNoReply[] = "NO_REPLY";
inline constexpr char kHttpError[] = "HTTP_ERROR";
inline constexpr char kUnreadableReply[] = "UNREADABLE_REPLY";
inline constexpr char kReplyTooLarge[] = "REPLY_TOO_LARGE";
inline constexpr char kUnsupportedFeature[] = "UNSUPPORTED_FEATURE";

// Guards on writes.
inline constexpr char kVersionExists[] = "VERSION_EXISTS";
inline constexpr char kJobStopping[] = "JOB_STOPPING";
inline constexpr char kJobChanged[] = "JOB_CHANGED";
inline constexpr char kBackoffTooLong[] = "BACKOFF_TOO_LONG";
inline constexpr char kJobWillRetry[] = "JOB_WILL_RETRY";
inline constexpr char kDependencyNotDeployed[] = "DEPENDENCY_NOT_DEPLOYED";
inline constexpr char kDependencyChanged[] = "DEPENDENCY_CHANGED";
inline constexpr char kWrongTables[] = "WRONG_TABLES";
inline constexpr char kWouldBreak[] = "WOULD_BREAK";
inline constexpr char kManifestInUse[] = "MANIFEST_IN_USE";
inline constexpr char kNoLiveWorker[] = "NO_LIVE_WORKER";
inline constexpr char kConfigMapChanged[] = "CONFIG_MAP_CHANGED";

// Projects.
inline constexpr char kProjectInvalid[] = "PROJECT_INVALID";
inline constexpr char kPlanChanged[] = "PLAN_CHANGED";
inline constexpr char kRolloutFailed[] = "ROLLOUT_FAILED";
inline constexpr char kChecksNotRun[] = "CHECKS_NOT_RUN";
inline constexpr char kCheckFailed[] = "CHECK_FAILED";
inline constexpr char kScratchInUse[] = "SCRATCH_IN_USE";
inline constexpr char kHasReaders[] = "HAS_READERS";
inline constexpr char kBeingRetired[] = "BEING_RETIRED";
inline constexpr char kHeightUnknown[] = "HEIGHT_UNKNOWN";
inline constexpr char kWouldGoBack[] = "WOULD_GO_BACK";

// Streams.
inline constexpr char kResumeTokenMismatch[] = "RESUME_TOKEN_MISMATCH";
inline constexpr char kResumeTokenAhead[] = "RESUME_TOKEN_AHEAD";
inline constexpr char kNotDeployed[] = "NOT_DEPLOYED";
inline constexpr char kDeploymentUnknown[] = "DEPLOYMENT_UNKNOWN";
inline constexpr char kSettledShort[] = "SETTLED_SHORT";
inline constexpr char kJobDeleted[] = "JOB_DELETED";
inline constexpr char kTakenOver[] = "TAKEN_OVER";
inline constexpr char kEndBlockTooLow[] = "END_BLOCK_TOO_LOW";
inline constexpr char kEndBeforeStart[] = "END_BEFORE_START";
inline constexpr char kNotMaterialized[] = "NOT_MATERIALIZED";
inline constexpr char kTooManyFailures[] = "TOO_MANY_FAILURES";
inline constexpr char kStalled[] = "STALLED";
inline constexpr char kReaderTooSlow[] = "READER_TOO_SLOW";

// The gateway itself.
inline constexpr char kBadCredential[] = "BAD_CREDENTIAL";
inline constexpr char kTokenExpired[] = "TOKEN_EXPIRED";
inline constexpr char kKeysUnavailable[] = "KEYS_UNAVAILABLE";
inline constexpr char kRoleRequired[] = "ROLE_REQUIRED";
inline constexpr char kControllerForbidden[] = "CONTROLLER_FORBIDDEN";
inline constexpr char kAccessWithdrawn[] = "ACCESS_WITHDRAWN";
inline constexpr char kRequestTooLarge[] = "REQUEST_TOO_LARGE";
inline constexpr char kTooManyCalls[] = "TOO_MANY_CALLS";
inline constexpr char kTooManyStreams[] = "TOO_MANY_STREAMS";
inline constexpr char kCallerLimit[] = "CALLER_LIMIT";
inline constexpr char kDraining[] = "DRAINING";
inline constexpr char kAuditLogBlocked[] = "AUDIT_LOG_BLOCKED";

// Amp's own codes, which the gateway also gives where it reaches Amp's conclusion by itself.
inline constexpr char kDatasetNotFound[] = "DATASET_NOT_FOUND";
inline constexpr char kManifestNotFound[] = "MANIFEST_NOT_FOUND";
inline constexpr char kEventNotFound[] = "EVENT_NOT_FOUND";
inline constexpr char kActiveJobConflict[] = "ACTIVE_JOB_CONFLICT";
inline constexpr char kCannotDeleteLatestVersion[] = "CANNOT_DELETE_LATEST_VERSION";

}  // namespace ampgw::reason
