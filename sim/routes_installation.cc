// Health, workers and providers.

#include <algorithm>

#include "sim/route.h"
#include "sim/text.h"

namespace ampsim {
namespace {

Reply Health(Call&) { return EmptyReply(200); }

// The last to start comes first, and dead ones stay.
Reply ListWorkers(Call& call) {
  call.db();
  std::map<int64_t, Json> by_run;
  for (const auto& [id, worker] : call.world.workers) {
    by_run[worker.run] = {{"node_id", id},
                          {"heartbeat_at", FormatTimestamp(worker.Heartbeat(call.world.now))}};
  }
  Json workers = Json::array();
  for (auto it = by_run.rbegin(); it != by_run.rend(); ++it) workers.push_back(it->second);
  return JsonReply({{"workers", std::move(workers)}});
}

Reply GetWorker(Call& call) {
  const std::string& id = call.PathName("id", IsWorkerId, "INVALID_WORKER_ID");
  call.db();
  if (!call.world.workers.contains(id)) {
    throw ApiError(404, "WORKER_NOT_FOUND", "worker '" + id + "' not found");
  }
  const Worker& worker = call.world.workers.at(id);
  return JsonReply({{"node_id", id},
                    {"info",
                     {{"version", "amp-sim-" + call.world.settings.api},
                      {"commit_sha", "unknown"},
                      {"commit_timestamp", "unknown"},
                      {"build_date", "unknown"}}},
                    {"created_at", FormatTimestamp(worker.created_at)},
                    {"registered_at", FormatTimestamp(worker.started_at)},
                    {"heartbeat_at", FormatTimestamp(worker.Heartbeat(call.world.now))}});
}

const std::string& PathProvider(const Call& call) {
  return call.PathName("name", IsDatasetName, "INVALID_PROVIDER_NAME");
}

// Secrets come back in full.
Reply ListProviders(Call& call) {
  Json providers = Json::array();
  for (const auto& [name, provider] : call.world.providers) providers.push_back(provider);
  return JsonReply({{"providers", std::move(providers)}});
}

Reply GetProvider(Call& call) {
  const std::string& name = PathProvider(call);
  if (!call.world.providers.contains(name)) {
    throw ApiError(404, "PROVIDER_NOT_FOUND", "provider '" + name + "' not found");
  }
  return JsonReply(call.world.providers.at(name));
}

bool FitsToml(const Json& value) {
  if (value.is_structured()) return std::all_of(value.begin(), value.end(), FitsToml);
  return !value.is_null();
}

Reply PutProvider(Call& call) {
  const Json body = call.Body();
  const std::string name = StringAt(body, "name");
  if (!IsDatasetName(name)) throw BadBody("invalid provider name '" + name + "'");
  Json provider = {{"name", name}, {"kind", StringAt(body, "kind")}};
  if (!FitsToml(body)) {
    throw ApiError(400, "DATA_CONVERSION_ERROR", "failed to convert JSON map to TOML table");
  }
  provider.update(SortKeys(body));
  call.world.providers[name] = std::move(provider);
  return EmptyReply(201);
}

Reply DeleteProvider(Call& call) {
  call.world.providers.erase(PathProvider(call));
  return EmptyReply(204);
}

}  // namespace

std::vector<Route> InstallationRoutes() {
  return {
      {"GET", "/healthz", Health},
      {"GET", "/workers", ListWorkers, "SCHEDULER_LIST_WORKERS_ERROR"},
      {"GET", "/workers/{id}", GetWorker, "SCHEDULER_GET_WORKER_ERROR"},
      {"GET", "/providers", ListProviders},
      {"POST", "/providers", PutProvider, nullptr, "INVALID_REQUEST_BODY"},
      {"GET", "/providers/{name}", GetProvider},
      {"DELETE", "/providers/{name}", DeleteProvider},
  };
}

}  // namespace ampsim
