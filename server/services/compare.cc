// CompareDataset: what one revision is on each controller.
#include <algorithm>
#include <map>
#include <set>

#include "absl/strings/str_join.h"
#include "server/amp/datasets.h"
#include "server/amp/jobs.h"
#include "server/amp/manifests.h"
#include "server/call/error.h"
#include "server/call/reasons.h"
#include "server/fleet/fan_out.h"
#include "server/json/writer.h"
#include "server/services/handlers.h"
#include "server/services/sync_facts.h"

namespace ampgw::services {
namespace {

using Placements = std::vector<const v1::DatasetPlacement*>;

// What one controller has shown so far.
struct Sighting {
  v1::DatasetPlacement placement;
  // Null when it lacks the revision.
  amp::Shared<v1::Dataset> dataset;
  // A derived dataset's manifest without its schemas. Read only when the hashes differ.
  std::string recipe;
};

Task<Sighting> ReadDefinition(Upstream upstream, DatasetRef named) {
  Sighting sighting;
  sighting.placement.set_controller(upstream.name());
  const auto versions = co_await amp::ListVersions(upstream, named);
  if (absl::IsNotFound(versions.status())) co_return sighting;
  co_await Try(versions.status());
  sighting.placement.set_latest((*versions)->latest());
  sighting.placement.set_latest_hash((*versions)->latest_hash());

  const auto dataset = co_await amp::Resolve(upstream, named);
  if (absl::IsNotFound(dataset.status())) co_return sighting;
  sighting.dataset = co_await Try(dataset);
  sighting.placement.set_manifest_hash(sighting.dataset->manifest_hash());
  *sighting.placement.mutable_tables() = sighting.dataset->tables();
  co_return sighting;
}

// Text that is equal for manifests which differ only in their tables' schemas. Releases also differ
// in the order of keys, and in which empty ones they write out.
std::string WithoutSchemas(json::Value value, int depth = 0) {
  // As in `tables.NAME.schema`.
  constexpr int kDepthOfTable = 2;
  if (!value.is_object()) return value.Json();
  std::map<std::string, std::string> members;
  for (const auto& [key, member] : value.Members()) {
    if (!member.present() || (depth == kDepthOfTable && key == "schema")) continue;
    std::string text = WithoutSchemas(member, depth + 1);
    if (text != "{}" && text != "[]") members.emplace(json::Quote(key), std::move(text));
  }
  return absl::StrCat("{", absl::StrJoin(members, ",", absl::PairFormatter(":")), "}");
}

Task<void> ReadState(Upstream upstream, Sighting& sighting, bool with_recipe) {
  const v1::Dataset& dataset = *sighting.dataset;
  if (with_recipe && dataset.kind() == amp::kDerivedKind) {
    const auto manifest = co_await Try(amp::ManifestOf(upstream, amp::PinnedRef(dataset)));
    const std::string text(manifest->json());
    co_await Try(amp::DecodeBody(upstream, "reading the manifest", text, [&](json::Value root) {
      sighting.recipe = WithoutSchemas(root);
    }));
  }
  const TableFacts facts = co_await Try(ReadTableFacts(upstream, dataset));
  if (facts.deployment.job() == nullptr) co_return absl::OkStatus();
  if (const auto block = facts.SyncedBlock()) sighting.placement.set_synced_block(*block);
  *sighting.placement.mutable_job() =
      co_await Try(amp::WithError(upstream, *facts.deployment.job()));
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

std::string ShortHash(const std::string& hash) { return hash.substr(0, 12); }

// Each is a sentence.
std::vector<std::string> Disagreements(const Placements& holders) {
  std::vector<std::string> sentences;
  const auto check = [&](absl::string_view lead, auto describe) {
    const std::string found = Differences(holders, describe);
    if (!found.empty()) sentences.push_back(absl::StrCat(lead, ": ", found, "."));
  };
  check("The hash differs", [](const auto& one) { return ShortHash(one.manifest_hash()); });
  check("The tables differ",
        [](const auto& one) { return absl::StrCat("(", absl::StrJoin(one.tables(), ", "), ")"); });
  check("The tag latest differs", [](const auto& one) {
    if (one.latest_hash().empty()) return std::string("none");
    return absl::StrCat(one.latest(), " (", ShortHash(one.latest_hash()), ")");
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
struct Survey {
  std::map<std::string, Sighting> sightings;
  std::map<std::string, v1::Unreachable> unreachable;
  // Those that hold the revision.
  std::vector<Upstream> holders;
};

Task<Survey> SurveyDefinitions(std::vector<Upstream> everyone, DatasetRef named) {
  auto answers = co_await Try(fleet::FanOut<Sighting>(
      std::move(everyone), [&named](Upstream one) { return ReadDefinition(std::move(one), named); },
      fleet::Patience::kHalf));
  Survey survey;
  for (auto& [upstream, sighting, stale] : answers) {
    const std::string& name = upstream.name();
    if (!sighting.ok()) {
      survey.unreachable[name] = fleet::UnreachableOf(name, sighting.status());
      continue;
    }
    if (stale) survey.unreachable[name] = fleet::ServedStale(upstream);
    if (sighting->dataset != nullptr) survey.holders.push_back(upstream);
    survey.sightings[name] = *std::move(sighting);
  }
  if (survey.sightings.empty()) co_return answers.front().result.status();
  if (survey.holders.empty() && survey.unreachable.empty()) {
    co_return call::Error(absl::StatusCode::kNotFound, reason::kDatasetNotFound,
                          absl::StrCat("no controller has ", named.ToString()));
  }
  co_return survey;
}

// Heights are costly, so they come second: a controller that is slow with them is still compared.
Task<v1::CompareDatasetResponse> CompareDataset(Gateway& gateway, Call call,
                                                const v1::CompareDatasetRequest& request) {
  const DatasetRef named =
      co_await Try(amp::ParseDataset(request.dataset(), RevisionRule::kLatestByDefault));
  Survey survey =
      co_await Try(SurveyDefinitions(co_await Try(gateway.fleet.Some(call, "")), named));
  std::set<std::string> hashes;
  for (const Upstream& holder : survey.holders) {
    hashes.insert(survey.sightings[holder.name()].placement.manifest_hash());
  }

  const auto states = co_await Try(fleet::FanOut<void>(survey.holders, [&](const Upstream& one) {
    return ReadState(one, survey.sightings[one.name()], hashes.size() > 1);
  }));
  std::set<std::string> recipes;
  for (const auto& [upstream, status, stale] : states) {
    const std::string& name = upstream.name();
    if (!status.ok()) survey.unreachable.try_emplace(name, fleet::UnreachableOf(name, status));
    recipes.insert(survey.sightings[name].recipe);
  }

  v1::CompareDatasetResponse response;
  response.set_only_schema_differs(recipes.size() == 1 && !recipes.begin()->empty());
  for (const auto& [name, one] : survey.sightings) *response.add_placements() = one.placement;
  for (const auto& [name, why] : survey.unreachable) *response.add_unreachable() = why;
  Conclude(response);
  co_return response;
}

}  // namespace

std::vector<Method> CompareMethods() { return {Rpc(Role::kReader, CompareDataset)}; }

}  // namespace ampgw::services
