#include "tests/support/core_gateway.h"

#include <algorithm>
#include <stdexcept>

#include "server/telemetry/log.h"

namespace ampgw::test {

void RawCall::Cancel(const absl::Status& why) { call_.cancellation.Cancel(why); }

void RawCall::Resume() {
  paused_ = false;
  resumed_.Notify();
}

auth::Credentials RawCall::credentials() const {
  return {{}, [] { return std::vector<std::string>(); }};
}

Task<void> RawCall::Write(call::Wire wire) {
  co_await Try(call_.cancellation.status());
  Record(wire);
  if (on_change) on_change();
  // As on the wire, a write never completes at once.
  co_await Try(resumed_.Wait(call_.cancellation, absl::ZeroDuration()));
  while (paused_) co_await Try(resumed_.Wait(call_.cancellation));
  co_return absl::OkStatus();
}

void RawCall::Record(const call::Wire& wire) {
  std::string& joined = bytes_.emplace_back();
  for (const call::Bytes& piece : wire) joined += *piece;
}

Task<void> RawCall::Finish(absl::Status status, std::optional<call::Wire> last) {
  if (last.has_value()) Record(*last);
  deadline_ = {};
  status_ = std::move(status);
  if (on_change) std::exchange(on_change, nullptr)();
  co_return absl::OkStatus();
}

controller::ControllerOptions ControllerAt(const std::string& name) {
  return {.name = name, .urls = {"http://" + name}};
}

CoreGateway::CoreGateway(FakeScheduler& scheduler, http::Transport& network,
                         const services::Options& options)
    : scheduler_(scheduler), core_(scheduler, network, metrics_, options) {}

CoreGateway::~CoreGateway() {
  for (const auto& [order, call] : std::map(running_)) {
    call->Cancel(absl::UnavailableError("the gateway is shutting down"));
  }
  core_.Reconfigure({});
  if (!scheduler_.RunUntil([this] { return running_.empty(); })) std::terminate();
}

Call CoreGateway::NewCall(const CallOptions& options) const {
  call::Origin origin{std::make_shared<call::Caller>(options.caller), options.amp_tokens,
                      options.trace_headers, options.request_id};
  return {.origin = std::make_shared<call::Origin>(std::move(origin)),
          .deadline = scheduler_.Now() + options.timeout,
          .fresh = options.no_cache,
          .max_age = options.max_age};
}

std::shared_ptr<RawCall> CoreGateway::StartRaw(const google::protobuf::Message& request,
                                               const CallOptions& options) {
  // Otherwise a slow reader of the test's output could get a write refused.
  telemetry::FlushLog();
  auto raw = std::make_shared<RawCall>(scheduler_, NewCall(options));
  raw->deadline_ = scheduler_.After(options.timeout, [call = raw.get()] {
    call->Cancel(absl::DeadlineExceededError("the deadline passed"));
  });
  const uint64_t order = ++calls_started_;
  running_[order] = raw;
  raw->request_ = request.SerializeAsString();
  async::Spawn(pipeline_.Serve(services::MethodOf(request), *raw),
               [this, raw, order](const absl::Status&) { running_.erase(order); });
  return raw;
}

void CoreGateway::Finish(const RawCall& call) {
  if (!scheduler_.RunUntil([&call] { return call.done(); }))
    throw std::runtime_error("the call hangs");
}

}  // namespace ampgw::test
