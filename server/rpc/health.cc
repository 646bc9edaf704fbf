#include "server/rpc/health.h"

#include <algorithm>
#include <optional>

#include "grpc/health/v1/health.pb.h"

namespace ampgw::rpc {
namespace {

using grpc::health::v1::HealthCheckResponse;

call::Wire HealthResponse(HealthCheckResponse::ServingStatus status) {
  HealthCheckResponse response;
  response.set_status(status);
  return {std::make_shared<const std::string>(response.SerializeAsString())};
}

}  // namespace

void Health::StopServing() {
  serving_ = false;
  changed_.Notify();
}

bool Health::Knows(const std::string& request) const {
  grpc::health::v1::HealthCheckRequest asked;
  return asked.ParseFromString(request) &&
         (asked.service().empty() ||
          std::count(services_.begin(), services_.end(), asked.service()) > 0);
}

absl::StatusOr<call::Wire> Health::Check(const std::string& request) const {
  if (!Knows(request)) return absl::NotFoundError("the gateway has no such service");
  return HealthResponse(serving_ ? HealthCheckResponse::SERVING : HealthCheckResponse::NOT_SERVING);
}

Task<void> Health::Watch(Call call, std::string request, call::Send send) {
  const bool known = Knows(std::exchange(request, {}));
  for (std::optional<HealthCheckResponse::ServingStatus> sent;;) {
    const auto status = !known     ? HealthCheckResponse::SERVICE_UNKNOWN
                        : serving_ ? HealthCheckResponse::SERVING
                                   : HealthCheckResponse::NOT_SERVING;
    if (std::exchange(sent, status) == status) {
      co_await Try(changed_.Wait(call.cancellation));
    } else {
      co_await Try(send(HealthResponse(status)));
    }
  }
}

}  // namespace ampgw::rpc
