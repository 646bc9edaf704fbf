#include "server/amp/deploy_request.h"

#include <optional>

#include "server/amp/datasets.h"
#include "server/amp/jobs.h"
#include "server/amp/materialized.h"
#include "server/call/error.h"
#include "server/controller/errors.h"
#include "server/json/writer.h"

namespace ampgw::amp {
namespace {

// As opposed to an option that the gateway found to be unsupported.
bool IsMissingRoute(const absl::Status& status) {
  return absl::IsUnimplemented(status) && call::InfoOf(status).http_status != 0;
}

// One of a controller's routes for deploying one dataset.
struct DeployRoute {
  Request RequestFor(const DatasetRef& target, std::string body) const {
    const controller::InferredRoutes& routes = upstream.controller->options().routes;
    return DatasetRequest(
               "POST", materialized() ? routes.materialized_dataset : routes.dataset_deploy, target)
        .Body(std::move(body));
  }

  bool materialized() const { return feature == Feature::kMaterializedDeploy; }

  // OK if Amp gets as far as resolving the revision.
  Task<void> Probe(std::string body) const {
    const Request probe = RequestFor(dataset.At(std::string(64, '0')), std::move(body));
    const absl::Status outcome =
        (co_await upstream.controller->Read(upstream.call, probe)).status();
    RouteIsMissing(upstream, feature, outcome);
    co_return absl::IsNotFound(outcome) ? absl::OkStatus() : outcome;
  }

  Task<bool> Refuses(std::string key, std::string value) const {
    const absl::Status outcome = co_await Probe(json::Object().Raw(key, value).Json());
    if (!absl::IsInvalidArgument(outcome) || call::HasReason(outcome, "INVALID_PATH")) {
      co_await Try(outcome);
    }
    co_return !outcome.ok();
  }

  // An Amp that ignores the key takes nonsense too, and one that refuses unknown keys takes
  // nothing.
  Task<bool> Reads(std::string key, std::string value, std::optional<Feature> noted = {}) const {
    bool reads = co_await Try(Refuses(key, "[[]]"));
    if (reads) reads = !co_await Try(Refuses(key, value));
    if (noted.has_value()) upstream.controller->NoteFeature(*noted, reads);
    co_return reads;
  }

  Upstream upstream;
  DatasetRef dataset;
  Feature feature;
};

// Every release with the older route reads these two in every form.
Task<void> AddEndAndWorker(const DeployRoute& route, const SyncOptions& options,
                           json::Object& body) {
  const std::string end = EndText(options);
  if (!end.empty()) body.String("end_block", end);
  if (!options.worker_id.empty()) body.String("worker_id", options.worker_id);
  if (!route.materialized()) co_return absl::OkStatus();
  if (options.behind_head.has_value()) {
    const bool reads = co_await Try(route.Reads("end_block", json::Quote(end)));
    if (!reads) co_return route.upstream.Unsupported("an end that is relative to the chain's head");
  }
  if (!options.worker_id.empty()) {
    const bool reads = co_await Try(route.Reads("worker_id", json::Quote(options.worker_id)));
    if (!reads) co_return route.upstream.Unsupported("worker_id");
  }
  co_return absl::OkStatus();
}

// One name only: where the old one is an alias, Amp would refuse both together.
Task<void> AddConcurrency(const DeployRoute& route, uint32_t concurrency, json::Object& body) {
  const std::string value = absl::StrCat(concurrency);
  const bool renamed = co_await Try(route.Reads("concurrency", value, Feature::kConcurrency));
  if (!renamed) {
    const bool reads = co_await Try(route.Reads("parallelism", value));
    if (!reads) co_return route.upstream.Unsupported("concurrency");
  }
  body.Raw(renamed ? "concurrency" : "parallelism", value);
  co_return absl::OkStatus();
}

Task<void> AddVerify(const DeployRoute& route, std::string verify, json::Object& body) {
  const bool by_name =
      co_await Try(route.Reads("verify", json::Quote("ethereum"), Feature::kVerifyString));
  if (by_name) {
    body.String("verify", verify);
    co_return absl::OkStatus();
  }
  if (verify != "ethereum" && verify != "solana") {
    co_return call::InvalidRequest(
        absl::StrCat("verify must be \"ethereum\" or \"solana\", not ", call::Quoted(verify)));
  }
  const bool as_flag = co_await Try(route.Reads("verify", "true"));
  if (!as_flag || verify == "solana")
    co_return route.upstream.Unsupported("verify " + call::Quoted(verify));
  body.Raw("verify", "true");
  co_return absl::OkStatus();
}

Task<std::string> BodyFor(const DeployRoute& route, const SyncOptions& options) {
  json::Object body;
  co_await Try(AddEndAndWorker(route, options, body));
  if (options.concurrency > 1) co_await Try(AddConcurrency(route, options.concurrency, body));
  if (!options.verify.empty()) co_await Try(AddVerify(route, options.verify, body));
  if (!options.provider.empty()) {
    const std::string provider = json::Quote(options.provider);
    const bool reads = co_await Try(route.Reads("provider", provider, Feature::kProvider));
    if (!reads) co_return route.upstream.Unsupported("provider: it always chooses one itself");
    body.Raw("provider", provider);
  }
  if (options.retry.has_value()) {
    const std::string retry = RetryJson(*options.retry);
    if (co_await Try(route.Reads("retry_strategy", retry, Feature::kRetryStrategy))) {
      body.Raw("retry_strategy", retry);
    } else if (retry != RetryJson({})) {
      co_return route.upstream.Unsupported("retry_strategy: it always retries without limit");
    }
  }
  co_return body.Json();
}

Task<int64_t> Send(Upstream upstream, const DeployRequest& request,
                   const std::optional<v1::Job>& earlier) {
  const DeployRoute route{upstream, PinnedRef(request.dataset), request.route};
  bool stopped = false;
  if (route.materialized())
    stopped = co_await Try(EndIdleComposite(upstream, route.dataset, earlier));
  // A caller that leaves after a stop must not leave the job stopped.
  if (stopped) upstream = upstream.With(upstream.call.Detached());
  const absl::StatusOr<int64_t> id =
      co_await Write<int64_t>(upstream, route.RequestFor(route.dataset, request.body), {},
                              [](json::Value reply, const std::string&) {
                                return reply[reply["id"].present() ? "id" : "job_id"].Int64();
                              });
  if (stopped && !id.ok()) co_return controller::AfterEarlierWrite(id.status());
  co_return id;
}

}  // namespace

Task<DeployRequest> PrepareDeploy(Upstream upstream, v1::Dataset dataset, SyncOptions options) {
  DeployRoute route{upstream, PinnedRef(dataset), Feature::kMaterializedDeploy};
  const auto known = [&](Feature feature = Feature::kMaterializedDeploy) {
    return upstream.controller->features().Known(feature, upstream.scheduler().Now());
  };
  // Tags from Amp show a newer release, which may have gained the route since it was probed.
  if (!known().has_value() || (!known().value_or(false) && known(Feature::kTags).value_or(false))) {
    // A proxy may deny the routes that it does not know.
    const absl::Status probed = co_await route.Probe("{}");
    if (!IsMissingRoute(probed) && !absl::IsPermissionDenied(probed)) co_await Try(probed);
  }
  if (!known().value_or(false)) route.feature = Feature::kDeployRoute;
  const absl::StatusOr<std::string> body = co_await BodyFor(route, options);
  if (IsMissingRoute(body.status())) co_return co_await RehearseDeploy(upstream, dataset, options);
  co_await Try(body.status());
  co_return DeployRequest{std::move(dataset), std::move(options), route.feature, *body};
}

Task<DeployRequest> RehearseDeploy(Upstream upstream, v1::Dataset dataset, SyncOptions options) {
  absl::Status denial;
  for (const Feature feature : {Feature::kMaterializedDeploy, Feature::kDeployRoute}) {
    const DeployRoute route{upstream, PinnedRef(dataset), feature};
    const absl::Status probed = co_await route.Probe("{}");
    if (absl::IsPermissionDenied(probed)) denial.Update(probed);
    if (absl::IsPermissionDenied(probed) || IsMissingRoute(probed)) continue;
    co_await Try(probed);
    const std::string body = co_await Try(BodyFor(route, options));
    if (body != "{}") co_await Try(route.Probe(body));
    co_return DeployRequest{std::move(dataset), std::move(options), feature, body};
  }
  co_await Try(denial);
  co_return upstream.Unsupported(
      "deploying at the routes materialized_dataset and dataset_deploy: correct one of them in the "
      "gateway's configuration");
}

Task<int64_t> Deploy(Upstream upstream, DeployRequest request, std::optional<v1::Job> earlier) {
  // The older route may outlive an upgrade, which the job shows, and it cannot end an idle
  // composite.
  if (request.route == Feature::kDeployRoute && earlier.has_value() &&
      HasIdempotentDeploys(*earlier)) {
    request = co_await Try(RehearseDeploy(upstream, request.dataset, request.options));
  }
  const absl::StatusOr<int64_t> id = co_await Send(upstream, request, earlier);
  if (!IsMissingRoute(id.status())) co_return id;
  // Amp may have been upgraded. Only a probe that leads elsewhere shows that nothing was deployed.
  const DeployRequest other =
      co_await Try(RehearseDeploy(upstream, request.dataset, request.options));
  if (other.route == request.route) co_return id;
  co_return co_await Send(upstream, other, earlier);
}

}  // namespace ampgw::amp
