#include "server/services/method.h"

#include <algorithm>
#include <string>

#include "absl/strings/strip.h"

namespace ampgw::services {

const Method& MethodOf(const google::protobuf::Message& request) {
  return *std::find_if(AllMethods().begin(), AllMethods().end(), [&request](const Method& method) {
    return method.descriptor->input_type() == request.GetDescriptor();
  });
}

const google::protobuf::MethodDescriptor* DescriptorOf(const google::protobuf::Message& request) {
  // Each file has one service, and each request is named after its RPC.
  const google::protobuf::Descriptor& type = *request.GetDescriptor();
  return type.file()->service(0)->FindMethodByName(
      std::string(absl::StripSuffix(type.name(), "Request")));
}

}  // namespace ampgw::services
