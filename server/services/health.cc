// What the readers of each dataset get.
#include "server/call/error.h"
#include "server/health/survey.h"
#include "server/services/gateway.h"
#include "server/services/handlers.h"
#include "server/services/lists.h"

namespace ampgw::services {
namespace {

// Nearly all of a controller's default cap, since someone is waiting. Callers still take turns.
constexpr size_t kHealthReadsAtOnce = 26;

Task<health::SurveyOptions> SurveyOptionsOf(const v1::ListDatasetHealthRequest& request) {
  health::SurveyOptions options{.ns = request.namespace_(), .reads_at_once = kHealthReadsAtOnce};
  health::Limits& limits = options.limits;
  limits.max_lag = co_await Try(DurationIn(request, "max_lag", limits.max_lag));
  limits.max_age = co_await Try(DurationIn(request, "max_age", limits.max_age));
  limits.dead_for = co_await Try(DurationIn(request, "dead_for", limits.dead_for));
  limits.wedged_for = co_await Try(DurationIn(request, "wedged_for", limits.wedged_for));
  options.wait = co_await Try(DurationIn(request, "wait", options.wait));
  if (limits.max_lag == absl::ZeroDuration())
    co_return call::InvalidRequest("max_lag must be positive");
  co_return options;
}

std::string KeyOfHealth(const v1::DatasetHealth& row) {
  return fleet::JoinKey(
      {row.dataset(), row.controller(), absl::StrCat(row.role()), row.manifest_hash()});
}

// A verdict needs the whole graph, so later pages take their rows from the first one's survey.
Task<Rows> HealthRows(Gateway& gateway, health::SurveyOptions options, bool is_first_page,
                      Upstream upstream, Window window) {
  const std::shared_ptr<health::Records> records = gateway.health.Of(upstream);
  std::shared_ptr<const health::Report> report;
  if (!is_first_page) report = records->FindReport(upstream, options);
  if (report == nullptr) {
    report = std::make_shared<const health::Report>(
        co_await Try(health::Survey(gateway.hub, *records, upstream, options)));
    records->KeepReport(upstream, options, report);
  }
  co_return fleet::RowsIn(window, *report, KeyOfHealth);
}

Task<Wire> ListDatasetHealth(const Context& context, const v1::ListDatasetHealthRequest& request) {
  const health::SurveyOptions options = co_await Try(SurveyOptionsOf(request));
  co_return co_await fleet::ListPage(context.upstreams, request, Order::kByKey,
                                     std::bind_front(HealthRows, std::ref(context.gateway), options,
                                                     request.page_token().empty()));
}

}  // namespace

std::vector<Method> HealthMethods() {
  return {Rpc(kRead, Role::kReader, OnNamespaces, ListDatasetHealth)};
}

}  // namespace ampgw::services
