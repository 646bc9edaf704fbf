// The mistakes and risks that a plan reports.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "amp/gateway/v1/project_service.pb.h"
#include "server/call/wire.h"

namespace ampgw::project {

// The reasons that only findings have. The others are those of errors. Programs branch on them, so
// a released one never changes.
namespace finding {
inline constexpr char kUnknownDependency[] = "UNKNOWN_DEPENDENCY";
inline constexpr char kDependencyCycle[] = "DEPENDENCY_CYCLE";
inline constexpr char kInvalidSql[] = "INVALID_SQL";
inline constexpr char kUnknownKey[] = "UNKNOWN_KEY";
inline constexpr char kNoProvider[] = "NO_PROVIDER";
inline constexpr char kBreakingChange[] = "BREAKING_CHANGE";
inline constexpr char kLatestStays[] = "LATEST_STAYS";
inline constexpr char kLatestMovesDown[] = "LATEST_MOVES_DOWN";
inline constexpr char kVersionMoves[] = "VERSION_MOVES";
inline constexpr char kSharedTables[] = "SHARED_TABLES";
inline constexpr char kJobFailing[] = "JOB_FAILING";
inline constexpr char kTableMissing[] = "TABLE_MISSING";
inline constexpr char kTableRefilled[] = "TABLE_REFILLED";
inline constexpr char kLaterStart[] = "LATER_START";
inline constexpr char kPrereleaseLatest[] = "PRERELEASE_LATEST";
inline constexpr char kEventLeftOut[] = "EVENT_LEFT_OUT";
// Only `ampgw` gives it.
inline constexpr char kUnknownVariable[] = "UNKNOWN_VARIABLE";
}  // namespace finding

// A location with a longer file name counts as none.
inline constexpr size_t kMaxFileNameBytes = 1024;

// What a finding is about.
struct Place {
  // `namespace/name`, or empty for the whole project.
  absl::string_view dataset;
  const v1::SourceLocation& location;
};

v1::ProjectFinding ErrorAt(const Place& place, absl::string_view reason, absl::string_view message);
v1::ProjectFinding ErrorAt(const Place& place, const absl::Status& error);

// Such as `sql/fees.sql:3: acme/gas: no column "fee"`.
std::string Describe(const v1::ProjectFinding& finding);

// The errors that a request lets through on purpose.
using Allowed = std::set<std::string, std::less<>>;
// INVALID_ARGUMENT for a reason that cannot be allowed.
absl::Status CheckAllowed(const Allowed& allowed);
// `message`, and how to let this error through.
std::string WithHowToAllow(absl::string_view reason, absl::string_view message);

class Findings {
 public:
  // With `strict`, a warning is an error, unless the request has asked for what it warns of.
  explicit Findings(Allowed allowed = {}, bool strict = false)
      : allowed_(std::move(allowed)), strict_(strict) {}

  // An error, or a warning if its reason is allowed.
  void ErrorUnlessAllowed(const Place& place, absl::string_view reason, absl::string_view message);
  void Error(const Place& place, absl::string_view reason, absl::string_view message);
  void Warn(const Place& place, absl::string_view reason, absl::string_view message);
  // Adds an error unless `status` is OK, and says whether it is.
  bool Check(const Place& place, const absl::Status& status);

  // Sets the plan's `findings`, `has_errors` and `has_drift`.
  void MoveTo(v1::ProjectPlan& plan) &&;

 private:
  void Add(v1::ProjectFinding one);

  Allowed allowed_;
  bool strict_;
  bool has_drift_ = false;
  // Those that cannot be among the plan's are dropped as more come.
  std::vector<v1::ProjectFinding> all_;
};

}  // namespace ampgw::project
