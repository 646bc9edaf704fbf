#pragma once

#include <string>

#include "absl/status/status.h"
#include "google/protobuf/descriptor.h"
#include "google/protobuf/message.h"
#include "server/call/call.h"

namespace ampgw::services {

// What a name stood for around a write. Empty where it stood for nothing, or that is not known.
struct HashChange {
  std::string before;
  std::string after;
};

// Logs who asked for a write, on what, and how it ended. It leaves out documents, SQL and the
// error's text, any of which may hold a secret. `admitted` is for telemetry::LogAudit.
void Audit(const Call& call, const google::protobuf::MethodDescriptor& method,
           const google::protobuf::Message& request, absl::string_view controller,
           const HashChange& hashes, const absl::Status& outcome, bool admitted);

}  // namespace ampgw::services
