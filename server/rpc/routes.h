// What each gRPC path leads to.
#pragma once

#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "server/services/method.h"

namespace ampgw::rpc {

struct Route {
  enum class Handler { kApi, kHealthCheck, kHealthWatch, kReflection };

  Handler handler;
  // The `method` label of its metrics.
  std::string name;
  // A stream, or a wait: it counts as a stream, and a drain does not let it finish.
  bool long_lived = false;
  // With kApi.
  const services::Method* method = nullptr;
};

// `path` is `/package.Service/Method`. Null if there is no such method.
const Route* FindRoute(absl::string_view path);
// The paths of the routes that are long-lived.
const std::vector<std::string>& LongLivedPaths();
// The full names of the API's services.
std::vector<std::string> ApiServices();

}  // namespace ampgw::rpc
