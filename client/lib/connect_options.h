#pragma once

#include <map>
#include <mutex>
#include <string>

#include "absl/status/statusor.h"
#include "amp/gateway/options.h"

namespace amp::gateway::internal {

using Metadata = std::map<std::string, std::string>;

// Checks `options`, and gives the metadata that every call carries. No error repeats a token.
absl::StatusOr<Metadata> CheckConnectOptions(const ConnectOptions& options);

// Keeps that metadata up with the token files. Any thread may use it.
class CallMetadata {
 public:
  // `first` is what CheckConnectOptions gave.
  CallMetadata(const ConnectOptions& options, Metadata first);

  // A file that is missing or holds no token, as it may while it is replaced, keeps its last one.
  Metadata Current();

 private:
  // By metadata key. A pipe is not among them: it can be read only once.
  std::map<std::string, std::string> files_;
  std::mutex mutex_;
  Metadata last_;
};

}  // namespace amp::gateway::internal
