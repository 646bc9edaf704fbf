#pragma once

#include <memory>

#include "google/protobuf/descriptor.pb.h"
#include "google/protobuf/message.h"

namespace amp::gateway::internal {

// An empty message of a generated type.
inline std::unique_ptr<google::protobuf::Message> NewMessage(
    const google::protobuf::Descriptor& type) {
  return std::unique_ptr<google::protobuf::Message>(
      google::protobuf::MessageFactory::generated_factory()->GetPrototype(&type)->New());
}

inline bool IsRead(const google::protobuf::MethodDescriptor& method) {
  return method.options().idempotency_level() == google::protobuf::MethodOptions::NO_SIDE_EFFECTS;
}

}  // namespace amp::gateway::internal
