#include "server/project/check_deploys.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "server/amp/datasets.h"
#include "server/amp/deployment.h"
#include "server/amp/jobs.h"
#include "server/amp/progress.h"
#include "server/amp/providers.h"
#include "server/amp/workers.h"
#include "server/call/error.h"
#include "server/call/reasons.h"

namespace ampgw::project {
namespace {

using Datasets = std::vector<const WantedDataset*>;

Task<void> CheckWorkers(amp::Upstream upstream, const Datasets& deploying, Findings& findings) {
  const auto workers = co_await amp::ListWorkers(std::move(upstream));
  if (absl::IsPermissionDenied(workers.status())) co_return absl::OkStatus();
  co_await Try(workers.status());
  std::set<std::string> selectors;
  for (const WantedDataset* dataset : deploying) {
    const std::string& selector = dataset->sync->worker_id;
    const auto fits = [&selector](const v1::Worker& worker) {
      return worker.live() && amp::SelectorFits(selector, worker.node_id());
    };
    if (!selectors.insert(selector).second || std::any_of(workers->begin(), workers->end(), fits)) {
      continue;
    }
    findings.Error(dataset->deploy_place(), reason::kNoLiveWorker,
                   selector.empty() ? "the controller has no live worker"
                                    : absl::StrCat("no live worker fits ", call::Quoted(selector)));
  }
  co_return absl::OkStatus();
}

Task<void> CheckProviders(amp::Upstream upstream, const Datasets& deploying, Findings& findings) {
  const auto providers = co_await amp::ListProviders(std::move(upstream), amp::Secrets::kRedact);
  if (absl::IsPermissionDenied(providers.status())) co_return absl::OkStatus();
  co_await Try(providers.status());
  for (const WantedDataset* dataset : deploying) {
    const Content& content = dataset->content;
    const auto serves = [&content](const v1::Provider& provider) {
      return provider.kind() == content.kind && provider.network() == content.network;
    };
    if (content.derived() || std::any_of(providers->begin(), providers->end(), serves)) continue;
    findings.Warn(
        dataset->At(dataset->spec.json_location()), finding::kNoProvider,
        absl::StrCat("Amp lists no provider of kind ", call::Quoted(content.kind), " for network ",
                     call::Quoted(content.network), ", though its list can be incomplete"));
  }
  co_return absl::OkStatus();
}

// Gives the error with which a deploy would refuse these options, if it would.
Task<std::optional<absl::Status>> RefusalOf(amp::Upstream upstream, const WantedDataset& dataset,
                                            amp::SyncOptions options) {
  const absl::Status outcome =
      (co_await amp::DeployBody(std::move(upstream), dataset.AsDataset(), std::move(options)))
          .status();
  if (absl::IsUnimplemented(outcome) || absl::IsInvalidArgument(outcome)) {
    co_return std::optional(outcome);
  }
  if (!absl::IsPermissionDenied(outcome)) co_await Try(outcome);
  co_return std::nullopt;
}

Task<void> CheckOptions(amp::Upstream upstream, const Datasets& deploying, Findings& findings) {
  std::map<std::string, std::optional<absl::Status>> refusals;
  for (const WantedDataset* dataset : deploying) {
    // Every release has the other options.
    const amp::SyncOptions options{.verify = dataset->sync->verify, .retry = dataset->sync->retry};
    if (!amp::CheckDeployOptions(options, dataset->AsDataset()).ok()) continue;
    const std::string key =
        absl::StrCat(options.retry ? amp::RetryJson(*options.retry) : "", options.verify);
    if (!refusals.contains(key))
      refusals[key] = co_await Try(RefusalOf(upstream, *dataset, options));
    findings.Check(dataset->deploy_place(), refusals[key].value_or(absl::OkStatus()));
  }
  co_return absl::OkStatus();
}

Task<bool> ReportsLag(amp::Upstream upstream, const Observed& observed, const WantedDataset& any) {
  for (const auto& [hash, jobs] : observed.jobs_by_hash) {
    const auto running = std::find_if(jobs.begin(), jobs.end(), [](const v1::Job& job) {
      return amp::IsSyncJob(job) && job.status() == v1::JOB_STATUS_RUNNING;
    });
    if (running == jobs.end()) continue;
    const auto reading = co_await amp::GetProgress(upstream, running->id());
    if (reading.ok() && !reading->progress.tables().empty()) co_return reading->reports_lag;
    break;
  }
  // Only a job's tables show it for sure. It came in the release that brought retry strategies.
  v1::RetryStrategy never;
  never.set_strategy(v1::RETRY_MODE_NONE);
  co_return !(co_await Try(RefusalOf(upstream, any, {.retry = never}))).has_value();
}

Task<void> CheckLag(amp::Upstream upstream, const Observed& observed, const Datasets& by_lag,
                    Findings& findings) {
  if (by_lag.empty() || co_await Try(ReportsLag(upstream, observed, *by_lag.front()))) {
    co_return absl::OkStatus();
  }
  for (const WantedDataset* dataset : by_lag) {
    findings.Error(dataset->At(dataset->spec.ready().location()), reason::kUnsupportedFeature,
                   "ready: this Amp reports no lag, so give a block");
  }
  co_return absl::OkStatus();
}

// Amp fails a derived job for good if a dependency has no tables.
Task<void> CheckSources(amp::Upstream upstream, const Wanted& wanted, const Observed& observed,
                        const v1::ProjectPlan& plan, const Datasets& deploying,
                        Findings& findings) {
  const auto report = [&findings](const WantedDataset& dataset, const WantedDependency& source) {
    findings.Error(dataset.At(source.location), reason::kDependencyNotDeployed,
                   absl::StrCat("dependency ", source.ref.ToString(),
                                " has no tables, and this project does not deploy it"));
  };
  std::vector<amp::DatasetRef> doubtful;
  std::vector<std::pair<const WantedDataset*, const WantedDependency*>> users;
  for (const WantedDataset* dataset : deploying) {
    const Pins pins = PinsOf(*dataset, observed, plan);
    for (const WantedDependency& source : dataset->dependencies) {
      if (source.index && wanted[*source.index].sync) continue;
      const v1::Dataset described = source.index ? wanted[*source.index].AsDataset()
                                                 : **observed.outside.at(source.ref.ToString());
      if (described.kind() == amp::kStaticKind || described.tables().empty()) continue;
      const amp::DatasetRef& pin = pins.at(source.alias);
      const v1::Job* job = observed.OwnSyncJob(pin);
      if (pin.revision.empty()) {
        report(*dataset, source);
      } else if (job == nullptr || !amp::IsActive(job->status())) {
        doubtful.push_back(pin);
        users.emplace_back(dataset, &source);
      }
    }
  }
  if (doubtful.empty()) co_return absl::OkStatus();
  const auto deployments = co_await amp::FindDeployments(upstream, std::move(doubtful));
  if (absl::IsPermissionDenied(deployments.status())) co_return absl::OkStatus();
  co_await Try(deployments.status());
  for (size_t index = 0; index < users.size(); ++index) {
    if ((*deployments)[index].revisions.empty()) report(*users[index].first, *users[index].second);
  }
  co_return absl::OkStatus();
}

}  // namespace

Task<void> CheckDeploys(amp::Upstream upstream, const Wanted& wanted, const Observed& observed,
                        const v1::ProjectPlan& plan, Findings& findings) {
  Datasets deploying;
  Datasets by_lag;
  for (int index = 0; index < plan.datasets_size(); ++index) {
    const WantedDataset& dataset = wanted[index];
    if (StartsJob(plan.datasets(index))) deploying.push_back(&dataset);
    if (dataset.spec.ready().has_lag() && HasStep(plan.datasets(index), v1::PROJECT_ACTION_WAIT)) {
      by_lag.push_back(&dataset);
    }
  }
  std::vector<Task<void>> checks;
  checks.push_back(CheckLag(upstream, observed, by_lag, findings));
  if (!deploying.empty()) {
    checks.push_back(CheckWorkers(upstream, deploying, findings));
    checks.push_back(CheckProviders(upstream, deploying, findings));
    checks.push_back(CheckOptions(upstream, deploying, findings));
    checks.push_back(CheckSources(upstream, wanted, observed, plan, deploying, findings));
  }
  co_return co_await RunReads(std::move(checks));
}

}  // namespace ampgw::project
