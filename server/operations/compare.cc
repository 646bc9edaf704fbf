#include "server/operations/compare.h"

#include <map>
#include <set>

#include "absl/strings/str_join.h"
#include "server/amp/datasets.h"
#include "server/amp/jobs.h"
#include "server/amp/manifests.h"
#include "server/call/error.h"
#include "server/call/reasons.h"
#include "server/diagnosis/sync_facts.h"
#include "server/fleet/fan_out.h"
#include "server/inventory/loader.h"
#include "server/json/writer.h"

namespace ampgw::operations {
namespace {

using Placements = std::vector<const v1::DatasetPlacement*>;

// What one controller has shown so far.
struct ControllerView {
  v1::DatasetPlacement placement;
  // Null when it lacks the revision.
  amp::Shared<v1::Dataset> dataset;
  // Equal for derived manifests that differ only in their schemas. Read only when the hashes
  // differ.
  std::string source;
};

Task<ControllerView> ReadDefinition(amp::Upstream upstream, amp::DatasetRef named) {
  ControllerView view;
  view.placement.set_controller(upstream.name());
  const auto versions = co_await amp::ListVersions(upstream, named);
  if (absl::IsNotFound(versions.status())) co_return view;
  co_await Try(versions.status());
  view.placement.set_latest((*versions)->latest());
  view.placement.set_latest_hash((*versions)->latest_hash());

  const auto dataset = co_await amp::Resolve(upstream, named);
  if (absl::IsNotFound(dataset.status())) co_return view;
  view.dataset = co_await Try(dataset);
  view.placement.set_manifest_hash(view.dataset->manifest_hash());
  *view.placement.mutable_tables() = view.dataset->tables();
  co_return view;
}

Task<void> ReadState(amp::Upstream upstream, ControllerView& view, bool with_source) {
  const v1::Dataset& dataset = *view.dataset;
  if (with_source && dataset.kind() == amp::kDerivedKind) {
    amp::Content content = *co_await Try(inventory::ContentOf(upstream, amp::PinnedRef(dataset)));
    content.schema_by_table.clear();
    view.source = amp::Digest(content) + json::StringMap(content.dependencies);
  }
  const diagnosis::TableFacts facts = co_await Try(diagnosis::ReadTableFacts(upstream, dataset));
  if (facts.deployment.job() == nullptr) co_return absl::OkStatus();
  if (const auto block = facts.SyncedBlock()) view.placement.set_synced_block(*block);
  if (!facts.writer_hidden) {
    *view.placement.mutable_job() = co_await Try(amp::WithError(upstream, *facts.deployment.job()));
  }
  co_return facts.progress.status();
}

// Such as `1.0.0 on eu, us; 2.0.0 on ap`, or empty when `describe` gives one text for all.
template <typename Describe>
std::string Differences(const Placements& holders, Describe describe) {
  std::map<std::string, std::vector<std::string>> groups;
  for (const auto* holder : holders) groups[describe(*holder)].push_back(holder->controller());
  if (groups.size() < 2) return "";
  return absl::StrJoin(groups, "; ", [](std::string* text, const auto& group) {
    absl::StrAppend(text, group.first, " on ", absl::StrJoin(group.second, ", "));
  });
}

// Each is a sentence.
std::vector<std::string> Disagreements(const Placements& holders) {
  std::vector<std::string> sentences;
  const auto check = [&](absl::string_view lead, auto describe) {
    const std::string found = Differences(holders, describe);
    if (!found.empty()) sentences.push_back(absl::StrCat(lead, ": ", found, "."));
  };
  check("The hash differs", [](const auto& one) { return amp::ShortHash(one.manifest_hash()); });
  check("The tables differ",
        [](const auto& one) { return absl::StrCat("(", absl::StrJoin(one.tables(), ", "), ")"); });
  check("The tag latest differs", [](const auto& one) {
    if (one.latest_hash().empty()) return std::string("none");
    return absl::StrCat(one.latest(), " (", amp::ShortHash(one.latest_hash()), ")");
  });
  return sentences;
}

void Conclude(v1::CompareDatasetResponse& response) {
  Placements holders;
  std::vector<std::string> holding;
  std::vector<std::string> lacking;
  for (const v1::DatasetPlacement& placement : response.placements()) {
    const bool holds = !placement.manifest_hash().empty();
    if (holds) holders.push_back(&placement);
    (holds ? holding : lacking).push_back(placement.controller());
  }
  std::vector<std::string> sentences = Disagreements(holders);
  response.set_disagree(!sentences.empty());
  const auto name = [&sentences](absl::string_view lead, const std::vector<std::string>& names) {
    if (!names.empty()) sentences.push_back(absl::StrCat(lead, absl::StrJoin(names, ", "), "."));
  };
  if (!response.disagree()) name(holding.size() > 1 ? "The same on " : "Found on ", holding);
  if (response.only_schema_differs()) {
    sentences.emplace_back("The SQL is the same: only the schema that Amp generated differs.");
  }
  name("Not on ", lacking);
  std::vector<std::string> silent;
  for (const v1::Unreachable& one : response.unreachable()) silent.push_back(one.controller());
  name("No full answer from ", silent);
  response.set_summary(absl::StrJoin(sentences, " "));
}

// What the fleet has shown so far, by controller.
struct FleetView {
  std::map<std::string, ControllerView> views;
  std::map<std::string, v1::Unreachable> unreachable;
  // Those that hold the revision.
  std::vector<amp::Upstream> holders;
};

Task<FleetView> ReadDefinitions(std::vector<amp::Upstream> everyone, amp::DatasetRef named) {
  auto answers = co_await Try(fleet::FanOut<ControllerView>(
      std::move(everyone),
      [&named](amp::Upstream one) { return ReadDefinition(std::move(one), named); },
      fleet::Patience::kHalf));
  FleetView fleet_view;
  for (auto& [upstream, view, stale] : answers) {
    const std::string& name = upstream.name();
    if (!view.ok()) {
      fleet_view.unreachable[name] = fleet::UnreachableOf(name, view.status());
      continue;
    }
    if (stale) fleet_view.unreachable[name] = fleet::ServedStale(upstream);
    if (view->dataset != nullptr) fleet_view.holders.push_back(upstream);
    fleet_view.views[name] = *std::move(view);
  }
  if (fleet_view.views.empty()) co_return answers.front().result.status();
  if (fleet_view.holders.empty() && fleet_view.unreachable.empty()) {
    co_return call::Error(absl::StatusCode::kNotFound, reason::kDatasetNotFound,
                          absl::StrCat("no controller has ", named.ToString()));
  }
  co_return fleet_view;
}

}  // namespace

// Heights are costly, so they come second: a controller that is slow with them is still compared.
Task<v1::CompareDatasetResponse> Compare(std::vector<amp::Upstream> controllers,
                                         amp::DatasetRef named) {
  FleetView fleet_view = co_await Try(ReadDefinitions(std::move(controllers), std::move(named)));
  std::set<std::string> hashes;
  for (const amp::Upstream& holder : fleet_view.holders) {
    hashes.insert(fleet_view.views[holder.name()].placement.manifest_hash());
  }

  const auto states =
      co_await Try(fleet::FanOut<void>(fleet_view.holders, [&](const amp::Upstream& one) {
        return ReadState(one, fleet_view.views[one.name()], hashes.size() > 1);
      }));
  std::set<std::string> sources;
  for (const auto& [upstream, status, stale] : states) {
    const std::string& name = upstream.name();
    if (!status.ok()) fleet_view.unreachable.try_emplace(name, fleet::UnreachableOf(name, status));
    sources.insert(fleet_view.views[name].source);
  }

  v1::CompareDatasetResponse response;
  response.set_only_schema_differs(sources.size() == 1 && !sources.begin()->empty());
  for (const auto& [name, one] : fleet_view.views) *response.add_placements() = one.placement;
  for (const auto& [name, why] : fleet_view.unreachable) *response.add_unreachable() = why;
  Conclude(response);
  co_return response;
}

}  // namespace ampgw::operations
