#include "server/project/check_deploys.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/amp/datasets.h"
#include "server/amp/deploy_request.h"
#include "server/amp/deployment.h"
#include "server/amp/jobs.h"
#include "server/amp/progress.h"
#include "server/amp/providers.h"
#include "server/amp/rules/raw_tables.h"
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
    const std::string& name = dataset->sync->provider;
    const auto serves = [&](const v1::Provider& provider) {
      return provider.kind() == content.kind && provider.network() == content.network &&
             (name.empty() || provider.name() == name);
    };
    if (content.derived() || std::any_of(providers->begin(), providers->end(), serves)) continue;
    findings.Warn(
        dataset->At(dataset->spec.json_location()), finding::kNoProvider,
        absl::StrCat("Amp lists no provider ", name.empty() ? "" : call::Quoted(name) + " ",
                     "of kind ", call::Quoted(content.kind), " for network ",
                     call::Quoted(content.network), ", though its list can be incomplete"));
  }
  co_return absl::OkStatus();
}

// Gives the error with which a deploy would refuse these options, if it would.
Task<std::optional<absl::Status>> RefusalOf(amp::Upstream upstream, const WantedDataset& dataset,
                                            amp::SyncOptions options) {
  const absl::Status outcome =
      (co_await amp::RehearseDeploy(std::move(upstream), dataset.AsDataset(), std::move(options)))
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
    amp::SyncOptions options = *dataset->sync;
    if (!amp::CheckDeployOptions(options, dataset->AsDataset()).ok()) continue;
    // Every release takes a numbered end.
    options.end_block.reset();
    const std::string key = absl::StrJoin(
        {amp::EndText(options), absl::StrCat(options.concurrency), options.worker_id,
         options.verify, options.provider, options.retry ? amp::RetryJson(*options.retry) : ""},
        " ");
    if (!refusals.contains(key))
      refusals[key] = co_await Try(RefusalOf(upstream, *dataset, options));
    findings.Check(dataset->deploy_place(), refusals[key].value_or(absl::OkStatus()));
  }
  co_return absl::OkStatus();
}

// No route shows what a release does with a manifest's tables, or whether it reports lag. Both came
// with retry strategies.
Task<bool> HasRetryStrategies(amp::Upstream upstream, const WantedDataset& any) {
  v1::RetryStrategy never;
  never.set_strategy(v1::RETRY_MODE_NONE);
  co_return !(co_await Try(RefusalOf(upstream, any, {.retry = never}))).has_value();
}

// The oldest release ignores a raw manifest's tables.
Task<void> CheckRawTables(amp::Upstream upstream, Datasets deploying, Findings& findings) {
  std::erase_if(deploying, [](const WantedDataset* dataset) {
    return amp::CheckTablesOfKind(dataset->AsDataset()).ok();
  });
  if (deploying.empty()) co_return absl::OkStatus();
  if (!co_await Try(HasRetryStrategies(upstream, *deploying.front()))) co_return absl::OkStatus();
  for (const WantedDataset* dataset : deploying) {
    findings.Check(dataset->At(dataset->spec.json_location()),
                   amp::CheckTablesOfKind(dataset->AsDataset()));
  }
  co_return absl::OkStatus();
}

// Only a job's tables show for sure what Amp reports. Unset if no job has any to show.
Task<std::optional<amp::ProgressReading>> SampleProgress(amp::Upstream upstream,
                                                         const Observed& observed) {
  for (const auto& [hash, entry] : observed.held.entries()) {
    const v1::Job* job = observed.held.WriterOf(hash);
    if (job == nullptr || job->status() != v1::JOB_STATUS_RUNNING) continue;
    const auto reading = co_await amp::GetProgress(upstream, *job);
    if (reading.ok() && !reading->progress.tables().empty()) co_return *reading;
    break;
  }
  co_return std::nullopt;
}

// `waiting` are the datasets that wait for their `ready`.
Task<void> CheckReadiness(amp::Upstream upstream, const Observed& observed, const Datasets& waiting,
                          Findings& findings) {
  if (waiting.empty()) co_return absl::OkStatus();
  const auto sample = co_await Try(SampleProgress(upstream, observed));
  std::optional<bool> reports_lag;
  if (sample.has_value()) reports_lag = sample->reports_lag;
  for (const WantedDataset* dataset : waiting) {
    const v1::ProjectReady& ready = dataset->spec.ready();
    const Place place = dataset->At(ready.location());
    if (ready.has_lag()) {
      if (!reports_lag) reports_lag = co_await Try(HasRetryStrategies(upstream, *dataset));
      if (*reports_lag) continue;
      findings.Error(place, reason::kUnsupportedFeature,
                     "ready: this Amp reports no lag, so give a block");
    } else if (sample && !sample->reports_blocks && dataset->sync->end_block != ready.block()) {
      findings.Error(place, reason::kUnsupportedFeature,
                     "ready: this Amp reports no block numbers, so give a lag");
    }
  }
  co_return absl::OkStatus();
}

// Amp fails a derived job for good if a dependency has no tables.
Task<void> CheckSources(inventory::Loader& loader, amp::Upstream upstream, const Wanted& wanted,
                        const Observed& observed, const v1::ProjectPlan& plan,
                        const Datasets& deploying, Findings& findings) {
  const auto report = [&findings](const WantedDataset& dataset, const WantedDependency& source) {
    findings.Error(dataset.At(source.location), reason::kDependencyNotDeployed,
                   absl::StrCat("dependency ", source.ref.ToString(),
                                " has no tables, and this project does not deploy it"));
  };
  for (const WantedDataset* dataset : deploying) {
    const Pins pins = PinsOf(*dataset, observed, plan);
    for (const WantedDependency& source : dataset->dependencies) {
      if (source.index && wanted[*source.index].sync) continue;
      const v1::Dataset described = source.index ? wanted[*source.index].AsDataset()
                                                 : **observed.outside.at(source.ref.ToString());
      if (described.kind() == amp::kStaticKind || described.tables().empty()) continue;
      const amp::DatasetRef& pin = pins.at(source.alias);
      bool deployed = observed.held.IsDeployed(pin.revision);
      if (!observed.held.tables_listed.ok() && !pin.revision.empty() && deployed &&
          !amp::IsActive(observed.held.WriterOf(pin.revision)->status())) {
        const auto found = co_await Try(loader.FindDeployments(upstream, std::vector{pin}));
        deployed = !found.front().revisions.empty();
      }
      if (!deployed) report(*dataset, source);
    }
  }
  co_return absl::OkStatus();
}

}  // namespace

Task<void> CheckDeploys(inventory::Loader& loader, amp::Upstream upstream, const Wanted& wanted,
                        const Observed& observed, const v1::ProjectPlan& plan, Findings& findings) {
  Datasets deploying;
  Datasets waiting;
  for (int index = 0; index < plan.datasets_size(); ++index) {
    const WantedDataset& dataset = wanted[index];
    if (StartsJob(plan.datasets(index))) deploying.push_back(&dataset);
    if (dataset.spec.has_ready() && HasStep(plan.datasets(index), v1::PROJECT_ACTION_WAIT)) {
      waiting.push_back(&dataset);
    }
  }
  std::vector<Task<void>> checks;
  checks.push_back(CheckReadiness(upstream, observed, waiting, findings));
  if (!deploying.empty()) {
    checks.push_back(CheckWorkers(upstream, deploying, findings));
    checks.push_back(CheckProviders(upstream, deploying, findings));
    checks.push_back(CheckOptions(upstream, deploying, findings));
    checks.push_back(CheckRawTables(upstream, deploying, findings));
    checks.push_back(CheckSources(loader, upstream, wanted, observed, plan, deploying, findings));
  }
  co_return co_await inventory::RunReads(std::move(checks));
}

}  // namespace ampgw::project
