#include "server/project/rpcs.h"

#include "server/call/error.h"
#include "server/call/reasons.h"

namespace ampgw::project {

Task<void> Rpcs::ReadHeights(std::vector<amp::DatasetRef> pinned) const {
  const std::shared_ptr<watch::Budget> budget = hub.BudgetOf(upstream);
  co_return co_await loader().ReadHeights(upstream, *budget, std::move(pinned));
}

Task<std::string> Rpcs::RunRaw(const google::protobuf::Message& request) const {
  constexpr absl::Duration kLongestWait = absl::Minutes(5);
  async::Scheduler& scheduler = upstream.scheduler();
  const absl::Time give_up_at = scheduler.Now() + kLongestWait;
  for (;;) {
    co_await Try(upstream.call.cancellation.status());
    absl::StatusOr<std::string> response = co_await invoke(upstream.call, request);
    // That code means that nothing was written.
    if (!absl::IsResourceExhausted(response.status())) co_return response;
    const absl::Duration delay = call::InfoOf(response.status()).retry_delay;
    if (delay <= absl::ZeroDuration() || scheduler.Now() + delay > give_up_at) co_return response;
    co_await Try(async::Sleep(scheduler, upstream.call.cancellation, delay));
  }
}

}  // namespace ampgw::project
