#include "server/amp/workers.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "server/call/error.h"
#include "server/call/proto_time.h"
#include "server/call/reasons.h"

namespace ampgw::amp {
namespace {

// Judged at the time of asking, so that a slow reply does not kill the workers in it.
void SetLive(v1::Worker& worker, const Upstream& upstream, absl::Time asked_at) {
  const absl::Time then = upstream.controller->AmpTime() - (upstream.scheduler().Now() - asked_at);
  worker.set_live(then - call::FromProto(worker.heartbeat_at()) <= kLiveHeartbeatAge);
}

v1::Worker DecodeWorker(json::Value source, const std::string& controller) {
  v1::Worker worker;
  worker.set_controller(controller);
  worker.set_node_id(source["node_id"].String());
  *worker.mutable_heartbeat_at() = call::ToProto(source["heartbeat_at"].Time());
  if (source["created_at"].present()) {
    *worker.mutable_created_at() = call::ToProto(source["created_at"].Time());
  }
  if (source["registered_at"].present()) {
    *worker.mutable_registered_at() = call::ToProto(source["registered_at"].Time());
  }
  if (const json::Value info = source["info"]; info.present()) {
    worker.mutable_info()->set_version(info["version"].StringOrEmpty());
    worker.mutable_info()->set_commit_sha(info["commit_sha"].StringOrEmpty());
    worker.mutable_info()->set_commit_timestamp(info["commit_timestamp"].StringOrEmpty());
    worker.mutable_info()->set_build_date(info["build_date"].StringOrEmpty());
  }
  return worker;
}

std::vector<v1::Worker> DecodeWorkers(json::Value reply, const std::string& controller) {
  std::vector<v1::Worker> workers;
  for (const json::Value item : reply["workers"].Items()) {
    workers.push_back(DecodeWorker(item, controller));
  }
  return workers;
}

}  // namespace

Task<std::vector<v1::Worker>> ListWorkers(Upstream upstream) {
  const absl::Time asked_at = upstream.scheduler().Now();
  std::vector<v1::Worker> workers = co_await Try(
      Read<std::vector<v1::Worker>>(upstream, Request("GET", "/workers"), DecodeWorkers));
  for (v1::Worker& worker : workers) SetLive(worker, upstream, asked_at);
  co_return workers;
}

Task<v1::Worker> GetWorker(Upstream upstream, std::string node_id) {
  const absl::Time asked_at = upstream.scheduler().Now();
  v1::Worker worker = co_await Try(
      Read<v1::Worker>(upstream, Request("GET", "/workers/{id}", {{"id", node_id}}), DecodeWorker));
  SetLive(worker, upstream, asked_at);
  co_return worker;
}

Task<void> ExplainSchedulingFailure(Upstream upstream, std::string selector, absl::Status failure) {
  call::ErrorInfo info = call::InfoOf(failure);
  const bool scheduler_error = info.reason == "SCHEDULER_ERROR";
  // Amp's own words come first, since a worker may have started after it gave them.
  const bool says_so = absl::StrContains(failure.message(), "no workers available") ||
                       absl::StrContains(failure.message(), "no active workers match");
  if (scheduler_error && !says_so) {
    const absl::StatusOr<std::vector<v1::Worker>> workers = co_await ListWorkers(upstream);
    const auto could_take_it = [&selector](const v1::Worker& worker) {
      return worker.live() && SelectorFits(selector, worker.node_id());
    };
    if (!workers.ok() || std::any_of(workers->begin(), workers->end(), could_take_it)) {
      co_return failure;
    }
  } else if (!scheduler_error && info.reason != "WORKER_NOT_AVAILABLE" &&
             info.reason != "NO_WORKERS_AVAILABLE") {
    co_return failure;
  }
  info.reason = reason::kNoLiveWorker;
  info.domain = std::string(call::kGatewayDomain);
  co_return call::Error(absl::StatusCode::kFailedPrecondition, info,
                        absl::StrCat("controller \"", upstream.name(), "\": no live worker",
                                     selector.empty() ? "" : " matches " + call::Quoted(selector),
                                     ": start one, and try again"));
}

}  // namespace ampgw::amp
