// Amp's grammar of names. Every name is checked before it enters a URL or a body; an error is
// INVALID_ARGUMENT with the reason INVALID_NAME, and says what is allowed.
#pragma once

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace ampgw::amp {

inline constexpr absl::string_view kLatest = "latest";
inline constexpr absl::string_view kDev = "dev";

// The kinds of dataset that are not raw.
inline constexpr absl::string_view kDerivedKind = "manifest";
inline constexpr absl::string_view kStaticKind = "static";

// A checked `namespace/name@revision`.
struct DatasetRef {
  // `namespace/name`.
  std::string Dataset() const;
  // With `@revision`, if there is one.
  std::string ToString() const;
  // The same dataset at another revision.
  DatasetRef At(absl::string_view other) const { return {ns, name, std::string(other)}; }

  std::string ns;
  std::string name;
  // A hash is in lower case.
  std::string revision;
};

enum class RevisionRule {
  kLatestByDefault,
  kRequired,
  kNone,
  kVersion,
  kVersionOrNone,
  // A dependency's: `latest` and `dev` could move under its reader.
  kVersionOrHash,
};

absl::StatusOr<DatasetRef> ParseDataset(absl::string_view text, RevisionRule rule);
// Gives the hash in lower case, the only one in which Amp finds it.
absl::StatusOr<std::string> ParseHash(absl::string_view text);
bool IsHash(absl::string_view text);

// As much of a hash as people read.
std::string ShortHash(const std::string& hash);

absl::Status CheckNamespace(absl::string_view text);
absl::Status CheckTableName(absl::string_view text);
absl::Status CheckAlias(absl::string_view text);
absl::Status CheckProviderName(absl::string_view text);
absl::Status CheckConfigMapName(absl::string_view text);
absl::Status CheckWorkerId(absl::string_view text);
// An id, or an id and a final `*`.
absl::Status CheckWorkerSelector(absl::string_view text);
// A job's, revision's or file's. `what` is its field, such as `job.id`.
absl::Status CheckId(absl::string_view what, int64_t id);
// Our own names for controllers. They end up in metadata keys and metric labels.
absl::Status CheckControllerName(absl::string_view text);

// An empty selector fits every worker.
bool SelectorFits(absl::string_view selector, absl::string_view node_id);

}  // namespace ampgw::amp
