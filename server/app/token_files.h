// Takes up token files that change on disk, as when Kubernetes or Vault rotates a secret.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "server/app/config.h"

namespace ampgw::app {

// By path: a file's content, or why it could not be read.
using TokenReadings = std::map<std::string, absl::StatusOr<std::string>>;

// Reads the files that are keys of `files`, except pipes and devices. It blocks.
TokenReadings ReadTokenFiles(const std::map<std::string, std::string>& files);

// A file's new content counts once two readings in a row agree, so that a write under way is not
// taken. If it is unusable, that file keeps its old value, and the log says so once.
class TokenFiles {
 public:
  // The configuration to apply, if a token has changed.
  std::optional<Config> Update(const Config& running, const Sources& sources,
                               TokenReadings readings);

 private:
  TokenReadings previous_;
  TokenReadings reported_;
};

}  // namespace ampgw::app
