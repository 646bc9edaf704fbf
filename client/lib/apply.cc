#include "amp/gateway/client.h"

namespace amp::gateway {

absl::Status Client::Apply(const v1::ApplyProjectRequest& request,
                           const std::function<void(const v1::ApplyProjectResponse&)>& observer,
                           const CallOptions& options) const {
  CallOptions attempt = options;
  attempt.timeout = options.timeout.value_or(absl::InfiniteDuration());
  absl::Status status = transport_->Send(
      *FindMethod(*request.GetDescriptor()), request, attempt, [&](const auto& response) {
        if (observer) observer(static_cast<const v1::ApplyProjectResponse&>(response));
        return true;
      });
  const ErrorInfo info = GetErrorInfo(status).value_or(ErrorInfo{});
  if (info.reason != kOutcomeUnknown || info.domain != kClientDomain) return status;
  // Unlike other writes, an apply can be repeated without a look at the state.
  return WithErrorInfo(absl::UnavailableError("lost the gateway during the apply"),
                       {kGatewayUnreachable, kClientDomain, {}});
}

}  // namespace amp::gateway
