// The streams, the waits on top of them, and the two reads that share their progress.

#include <map>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "server/amp/jobs.h"
#include "server/amp/progress.h"
#include "server/async/when_all.h"
#include "server/call/error.h"
#include "server/call/proto_time.h"
#include "server/fleet/paging.h"
#include "server/fleet/routing.h"
#include "server/services/handlers.h"
#include "server/watch/sync_goal.h"
#include "server/watch/sync_states.h"
#include "server/watch/watch_job.h"
#include "server/watch/watch_jobs.h"
#include "server/watch/watch_sync.h"

namespace ampgw::services {
namespace {

constexpr absl::Duration kDefaultMaxAge = absl::Seconds(30);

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

Task<v1::GetJobProgressResponse> GetJobProgress(Gateway& gateway, Call call,
                                                const v1::GetJobProgressRequest& request) {
  const Upstream upstream = co_await Try(gateway.fleet.OfJob(call, request.job()));
  amp::ProgressReading reading = co_await Try(amp::GetProgress(upstream, request.job().id()));
  v1::Job job = co_await Try(amp::GetJob(upstream, request.job().id()));
  const watch::Span span = co_await Try(watch::SpanOf(upstream, job, reading.progress));
  watch::MeasureAgainst(span, reading.progress);
  if (!reading.error.has_value() && amp::IsFailure(reading.progress.job_status())) {
    // Amp made it FATAL with no event, so the cause is only in the log.
    job = co_await Try(amp::WithError(upstream, std::move(job)));
    if (job.has_error()) reading.error = job.error();
  }
  v1::GetJobProgressResponse response;
  *response.mutable_progress() = std::move(reading.progress);
  if (reading.error.has_value()) *response.mutable_error() = *std::move(reading.error);
  if (call.caller().role >= Role::kOperator) response.set_detail_json(reading.detail_json);
  co_return response;
}

// Each row's bytes are its job.
Task<std::vector<fleet::Row>> SyncJobRows(Upstream upstream, fleet::Window window, std::string ns) {
  const std::string prefix = ns.empty() ? "" : ns + "/";
  const std::vector<v1::Job> jobs = co_await Try(amp::ListAllJobs(upstream, {}));
  co_return fleet::RowsIn(window, jobs, [&prefix](const v1::Job& job) {
    if (!amp::IsSyncJob(job) || !absl::StartsWith(job.dataset(), prefix)) return std::string();
    return fleet::JoinKey({job.dataset(), job.controller(), fleet::AscendingKey(job.id())});
  });
}

Task<Wire> ListSyncStates(Gateway& gateway, Call call, const v1::ListSyncStatesRequest& request) {
  const absl::Duration max_age =
      request.has_max_age() ? call::FromProto(request.max_age()) : kDefaultMaxAge;
  if (max_age < absl::ZeroDuration())
    co_return call::InvalidRequest("max_age must not be negative");
  if (!request.namespace_().empty()) co_await Try(amp::CheckNamespace(request.namespace_()));
  // Half the time is for listing, so that a controller that hangs leaves the others time for
  // progress.
  std::vector<Upstream> upstreams = co_await Try(gateway.fleet.Some(call, request.controller()));
  const absl::Time now = gateway.scheduler.Now();
  for (Upstream& upstream : upstreams) upstream.call.deadline = now + (call.deadline - now) / 2;
  fleet::Page page = co_await Try(fleet::FetchPage(
      std::move(upstreams), request, fleet::Order::kByKey,
      [&request](Upstream upstream, fleet::Window window) {
        return SyncJobRows(std::move(upstream), std::move(window), request.namespace_());
      }));

  std::vector<v1::SyncState> rows(page.entries.size());
  std::map<std::string, std::pair<const Upstream*, std::vector<v1::SyncState*>>> by_controller;
  for (size_t index = 0; index < rows.size(); ++index) {
    const auto& [upstream, listed] = page.entries[index];
    v1::SyncState& row = rows[index];
    row.mutable_job()->ParseFromString(listed.bytes);
    row.set_controller(upstream.name());
    row.set_dataset(row.job().dataset());
    row.set_manifest_hash(row.job().manifest_hash());
    by_controller[upstream.name()].first = &upstream;
    by_controller[upstream.name()].second.push_back(&row);
  }
  std::vector<Task<void>> fills;
  fills.reserve(by_controller.size());
  for (auto& [name, part] : by_controller) {
    fills.push_back(watch::FillSyncStates(gateway.hub, part.first->With(call),
                                          std::move(part.second), max_age));
  }
  co_await Try(async::WhenAll(std::move(fills)));
  co_await Try(call.cancellation.status());
  for (size_t index = 0; index < rows.size(); ++index) {
    page.entries[index].row.bytes = rows[index].SerializeAsString();
  }
  co_return page.ToWire();
}

}  // namespace

std::vector<Method> WatchMethods() {
  return {
      Rpc(Role::kReader, WatchJob),       Rpc(Role::kReader, WaitJob),
      Rpc(Role::kReader, WatchJobs),      Rpc(Role::kReader, WatchSync),
      Rpc(Role::kReader, WaitSync),       Rpc(Role::kReader, GetJobProgress),
      Rpc(Role::kReader, ListSyncStates),
  };
}

}  // namespace ampgw::services
