// Values as people type them, in the configuration file and in flags. An error finishes a sentence
// that starts with the key: "must be ...".
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "server/rpc/options.h"

namespace ampgw::app {

// `500ms`, `1.5s`, `1h30m`.
absl::StatusOr<absl::Duration> ParseDuration(absl::string_view text);
// `4096`, `4MiB`, `64 MB`.
absl::StatusOr<size_t> ParseSize(absl::string_view text);
// One token a line. An error never holds the text.
absl::StatusOr<std::vector<std::string>> ParseTokens(absl::string_view text);
enum class Placeholding { kAll, kAny };
// A path of Amp's that has all or any of the placeholders of `model`, and no others.
absl::StatusOr<std::string> ParseRoute(absl::string_view text, absl::string_view model,
                                       Placeholding rule);

// Refuses a file of more than 4 MiB.
absl::StatusOr<std::string> ReadSmallFile(const std::string& path);

}  // namespace ampgw::app
