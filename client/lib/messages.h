#pragma once

#include <memory>

#include "google/protobuf/message.h"

namespace amp::gateway::internal {

// An empty message of a generated type.
inline std::unique_ptr<google::protobuf::Message> NewMessage(
    const google::protobuf::Descriptor& type) {
  return std::unique_ptr<google::protobuf::Message>(
      google::protobuf::MessageFactory::generated_factory()->GetPrototype(&type)->New());
}

}  // namespace amp::gateway::internal
