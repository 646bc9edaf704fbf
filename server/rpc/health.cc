#include "server/rpc/health.h"

#include <algorithm>
#include <optional>

#include "server/rpc/fields.h"

namespace ampgw::rpc {
namespace {

call::Wire HealthResponse(int status) {
  Fields response;
  response.AddVarint(1, status);
  return ToWire(response);
}

}  // namespace

void Health::StopServing() {
  serving_ = kNotServing;
  changed_.Notify();
}

Health::Serving Health::StatusFor(const std::string& request) const {
  const std::string service = StringField(request, 1).value_or("");
  return service.empty() || std::count(services_.begin(), services_.end(), service) > 0
             ? serving_
             : kServiceUnknown;
}

absl::StatusOr<call::Wire> Health::Check(const std::string& request) const {
  const Serving status = StatusFor(request);
  if (status == kServiceUnknown) return absl::NotFoundError("the gateway has no such service");
  return HealthResponse(status);
}

Task<void> Health::Watch(Call call, std::string request, call::Send send) {
  const bool known = StatusFor(std::exchange(request, {})) != kServiceUnknown;
  for (std::optional<Serving> sent;;) {
    const Serving status = known ? serving_ : kServiceUnknown;
    if (std::exchange(sent, status) == status) {
      co_await Try(changed_.Wait(call.cancellation));
    } else {
      co_await Try(send(HealthResponse(status)));
    }
  }
}

}  // namespace ampgw::rpc
