#include "server/amp/workers.h"

#include <algorithm>

#include "server/call/error.h"
#include "server/call/proto_time.h"
#include "server/call/reasons.h"

namespace ampgw::amp {
namespace {

// Amp's own rule.
constexpr absl::Duration kLiveHeartbeatAge = absl::Seconds(5);

// Liveness is judged at `asked_at`, so that a slow reply does not kill the workers in it.
v1::Worker DecodeWorker(json::Value source, const std::string& controller, absl::Time asked_at) {
  v1::Worker worker;
  worker.set_controller(controller);
  worker.set_node_id(source["node_id"].String());
  const absl::Time heartbeat = source["heartbeat_at"].Time();
  *worker.mutable_heartbeat_at() = call::ToProto(heartbeat);
  worker.set_live(asked_at - heartbeat <= kLiveHeartbeatAge);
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

}  // namespace

Task<std::vector<v1::Worker>> ListWorkers(Upstream upstream) {
  return Read<std::vector<v1::Worker>>(
      upstream, Request("GET", "/workers"),
      [now = upstream.scheduler().WallTime()](json::Value reply, const std::string& name) {
        std::vector<v1::Worker> workers;
        for (const json::Value item : reply["workers"].Items()) {
          workers.push_back(DecodeWorker(item, name, now));
        }
        return workers;
      });
}

Task<v1::Worker> GetWorker(Upstream upstream, std::string node_id) {
  return Read<v1::Worker>(
      upstream, Request("GET", "/workers/{id}", {{"id", node_id}}),
      [now = upstream.scheduler().WallTime()](json::Value reply, const std::string& name) {
        return DecodeWorker(reply, name, now);
      });
}

Task<void> ExplainSchedulingFailure(Upstream upstream, std::string selector, absl::Status failure) {
  call::ErrorInfo info = call::InfoOf(failure);
  if (info.reason == "SCHEDULER_ERROR") {
    const absl::StatusOr<std::vector<v1::Worker>> workers = co_await ListWorkers(upstream);
    const auto could_take_it = [&selector](const v1::Worker& worker) {
      return worker.live() && SelectorFits(selector, worker.node_id());
    };
    if (!workers.ok() || std::any_of(workers->begin(), workers->end(), could_take_it)) {
      co_return failure;
    }
  } else if (info.reason != "WORKER_NOT_AVAILABLE" && info.reason != "NO_WORKERS_AVAILABLE") {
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
