#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "amp/gateway/options.h"
#include "client/lib/retry.h"

namespace amp::gateway::internal {

using Metadata = std::map<std::string, std::string>;

// `address` is HOST:PORT.
bool IsOnThisMachine(absl::string_view address);

// Tokens come from files, so a byte-order mark and the space around them are not part of them.
absl::StatusOr<std::string> CleanToken(absl::string_view token, absl::string_view what);

// Checks `options`, and gives the metadata that every call carries. No error repeats a token.
absl::StatusOr<Metadata> CheckConnectOptions(const ConnectOptions& options);

// Makes each attempt's metadata. Any thread may use it.
class CallMetadata {
 public:
  // `first` is what CheckConnectOptions gave.
  CallMetadata(const ConnectOptions& options, Metadata first);

  // A file that is missing or holds no token, as it may while it is replaced, keeps its last one.
  absl::StatusOr<Metadata> For(const CallOptions& options);

  // Whether a later call can have another token.
  bool renews_tokens() const { return !files_.empty() || provider_; }

  // Keeps later calls from being answered with what a gateway has cached before now.
  void NoteChange();

 private:
  // By metadata key. A pipe is not among them: it can be read only once.
  std::map<std::string, std::string> files_;
  const std::function<absl::StatusOr<std::string>()> provider_;
  std::mutex mutex_;
  Metadata last_;
  std::optional<Stopwatch> last_change_;
};

}  // namespace amp::gateway::internal
