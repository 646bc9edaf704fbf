// Server reflection, v1 and v1alpha, whose messages are the same. gRPC's own implementation has
// only v1alpha, takes a thread for each call, and escapes our limits and our drain.
#pragma once

#include <string>
#include <vector>

#include "google/protobuf/descriptor.h"
#include "server/call/wire.h"

namespace ampgw::rpc {

class Reflection {
 public:
  // Lists these services, and health.
  explicit Reflection(std::vector<std::string> services);

  // The ServerReflectionResponse to one ServerReflectionRequest. An error is part of it.
  call::Wire Answer(const std::string& request) const;

 private:
  std::vector<std::string> services_;
  google::protobuf::DescriptorPool pool_;
};

}  // namespace ampgw::rpc
