// The streams, and the waits on top of them.

#include "server/call/error.h"
#include "server/fleet/routing.h"
#include "server/services/handlers.h"
#include "server/watch/sync_goal.h"
#include "server/watch/watch_job.h"
#include "server/watch/watch_jobs.h"
#include "server/watch/watch_sync.h"

namespace ampgw::services {
namespace {

Task<void> KeepResponse(Wire& kept, Wire response) {
  kept = std::move(response);
  co_return absl::OkStatus();
}

// Runs a stream for its last response alone.
template <typename Response, typename Request>
Task<Response> LastResponse(Task<void> (*stream)(Gateway&, Call, const Request&, call::Send),
                            Gateway& gateway, Call call, Request request) {
  Wire last;
  co_await Try(stream(gateway, std::move(call), request,
                      [&last](Wire response) { return KeepResponse(last, std::move(response)); }));
  Response response;
  for (const call::Bytes& piece : last) response.MergeFromString(*piece);
  co_return response;
}

Task<void> WatchJob(Gateway& gateway, Call call, const v1::WatchJobRequest& request,
                    call::Send send) {
  Upstream upstream = co_await Try(gateway.fleet.OfJob(call, request.job()));
  co_return co_await watch::WatchJob(gateway.hub, std::move(upstream), request, std::move(send));
}

Task<v1::WaitJobResponse> WaitJob(Gateway& gateway, Call call, const v1::WaitJobRequest& request) {
  v1::WatchJobRequest watch;
  *watch.mutable_job() = request.job();
  watch.set_skip_history(true);
  watch.set_omit_progress(true);
  const auto last =
      co_await Try(LastResponse<v1::WatchJobResponse>(WatchJob, gateway, call, std::move(watch)));
  v1::WaitJobResponse response;
  *response.mutable_job() = last.job();
  co_return response;
}

Task<void> WatchJobs(Gateway& gateway, Call call, const v1::WatchJobsRequest& request,
                     call::Send send) {
  return watch::WatchJobs(gateway.hub, gateway.fleet, std::move(call), request, std::move(send));
}

Task<Upstream> RouteSync(Gateway& gateway, Call call, const v1::WatchSyncRequest& request) {
  co_await Try(watch::CheckSyncRequest(request));
  if (request.has_sync_job()) {
    v1::JobRef job = request.sync_job();
    if (job.controller().empty()) job.set_controller(request.controller());
    co_return gateway.fleet.OfJob(call, job);
  }
  const DatasetRef dataset =
      co_await Try(amp::ParseDataset(request.dataset(), RevisionRule::kLatestByDefault));
  const Upstream routed = co_await Try(fleet::RouteRead(
      gateway.fleet, call.Fresh(), request.controller(), dataset, fleet::Subject::kState));
  // A wait stays with its controller: a deletion there ends it, and starts no second search.
  call.report->other_holders = false;
  co_return routed.With(std::move(call));
}

Task<void> WatchSync(Gateway& gateway, Call call, const v1::WatchSyncRequest& request,
                     call::Send send) {
  Upstream upstream = co_await Try(RouteSync(gateway, std::move(call), request));
  co_return co_await watch::WatchSync(gateway.hub, std::move(upstream), request, std::move(send));
}

Task<v1::WaitSyncResponse> WaitSync(Gateway& gateway, Call call,
                                    const v1::WaitSyncRequest& request) {
  if (request.until_case() == v1::WaitSyncRequest::UNTIL_NOT_SET) {
    co_return call::InvalidRequest("a wait needs until_block, until_lag or until_completed");
  }
  // The two requests have the same fields.
  v1::WatchSyncRequest watch;
  watch.ParseFromString(request.SerializeAsString());
  const auto last =
      co_await Try(LastResponse<v1::WatchSyncResponse>(WatchSync, gateway, call, std::move(watch)));
  v1::WaitSyncResponse response;
  response.set_controller(last.controller());
  response.set_dataset(last.dataset());
  *response.mutable_job() = last.job();
  *response.mutable_progress() = last.progress();
  co_return response;
}

}  // namespace

std::vector<Method> WatchMethods() {
  return {
      Rpc(Role::kReader, WatchJob),  Rpc(Role::kReader, WaitJob),  Rpc(Role::kReader, WatchJobs),
      Rpc(Role::kReader, WatchSync), Rpc(Role::kReader, WaitSync),
  };
}

}  // namespace ampgw::services
