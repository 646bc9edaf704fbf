#include <utility>

#include "amp/gateway/client.h"
#include "client/lib/retry.h"

namespace amp::gateway {

absl::Status Client::Apply(v1::ApplyProjectRequest request,
                           const std::function<void(const v1::ApplyProjectResponse&)>& observer,
                           const CallOptions& options) const {
  bool responded = false;
  const auto receive = [&](const google::protobuf::Message& message) {
    const auto& response = static_cast<const v1::ApplyProjectResponse&>(message);
    responded = true;
    for (const auto& [key, value] : response.checkpoints())
      (*request.mutable_checkpoints())[key] = value;
    if (observer) observer(response);
    return true;
  };
  internal::Attempts attempts(options.read_attempts);
  const auto policy = [&](const absl::Status& failure, internal::Reconnects& reconnects) {
    const bool of_controller =
        GetErrorInfo(failure).value_or(ErrorInfo{}).metadata.count("controller") > 0;
    // A write to Amp failed.
    if (std::exchange(responded, false) && of_controller) return internal::Delay();
    // The gateway writes nothing before the first checkpoint, so until then an apply is a read.
    return request.checkpoints().empty() && !absl::IsUnauthenticated(failure)
               ? attempts.After(failure)
               : reconnects.After(failure);
  };
  return internal::KeepStreaming(*transport_, request, options, receive, policy);
}

}  // namespace amp::gateway
