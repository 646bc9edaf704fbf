#include "client/lib/catalog_index.h"

#include <algorithm>
#include <tuple>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "client/lib/error_details.h"
#include "client/lib/reference.h"

namespace amp::gateway::internal {
namespace {

std::string NameOf(const v1::DatasetState& state) {
  return absl::StrCat(state.namespace_(), "/", state.name());
}

// What each reference to the dataset stands for.
std::map<std::string, Resolution> ResolutionsOf(const v1::DatasetState& state) {
  const std::string name = NameOf(state);
  std::map<std::string, Resolution> found;
  const auto add = [&](const std::string& revision, const std::string& version,
                       const std::string& hash) {
    const Resolution resolution{state.controller(), absl::StrCat(name, "@", hash), version, hash};
    // The first to claim a hash keeps it: `latest`, and then the highest version.
    found.emplace(resolution.dataset, resolution);
    return found[absl::StrCat(name, "@", revision)] = resolution;
  };
  if (!state.latest_hash().empty())
    found[name] = add("latest", state.latest(), state.latest_hash());
  for (const v1::DatasetVersion& each : state.versions())
    add(each.version(), each.version(), each.manifest_hash());
  return found;
}

absl::Status Ambiguous(absl::string_view text, const std::string& one, const std::string& other) {
  return ClientError(absl::StatusCode::kFailedPrecondition, "AMBIGUOUS_DATASET",
                     absl::StrCat("the controllers ", one, " and ", other, " each have their own ",
                                  text, ": name one"));
}

absl::Status NotInCatalog(absl::string_view text, absl::string_view why) {
  return ClientError(
      absl::StatusCode::kFailedPrecondition, "NOT_IN_CATALOG",
      absl::StrCat("the catalog cannot know ", text, ", because ", why, ": use GetDataset"));
}

absl::Duration AgeOf(const std::optional<Stopwatch>& since) {
  return since ? since->elapsed() : absl::InfiniteDuration();
}

}  // namespace

std::vector<v1::DatasetChange> CatalogIndex::Apply(const v1::WatchDatasetsResponse& response) {
  connected_ = true;
  last_response_.emplace();
  std::map<std::string, const v1::ControllerWatchState*> states;
  for (const v1::ControllerWatchState& state : response.controllers()) {
    states[state.controller()] = &state;
    Controller& held = controllers_[state.controller()];
    held.current = state.caught_up() && !state.has_outage();
    if (held.current) held.last_current = last_response_;
    if (!state.reset()) continue;
    for (const auto& entry : held.datasets) held.unconfirmed.insert(entry.first);
  }
  for (const v1::DatasetChange& change : response.changes()) {
    Remove(change.dataset());
    if (!change.deleted()) Add(change.dataset());
  }

  std::vector<v1::DatasetChange> deletions;
  const auto drop = [&deletions](const v1::DatasetState& state) {
    *deletions.emplace_back().mutable_dataset() = state;
    deletions.back().set_deleted(true);
  };
  std::vector<std::string> unwatched;
  for (const auto& [controller, held] : controllers_) {
    if (states.count(controller) == 0) {
      unwatched.push_back(controller);
      for (const auto& entry : held.datasets) drop(entry.second);
    } else if (states[controller]->caught_up()) {
      for (const std::string& name : held.unconfirmed) drop(held.datasets.at(name));
    }
  }
  for (const v1::DatasetChange& deletion : deletions) Remove(deletion.dataset());
  for (const std::string& controller : unwatched) controllers_.erase(controller);
  return deletions;
}

void CatalogIndex::Add(const v1::DatasetState& state) {
  controllers_[state.controller()].datasets[NameOf(state)] = state;
  for (auto& [text, resolution] : ResolutionsOf(state))
    resolutions_[text][state.controller()] = std::move(resolution);
}

void CatalogIndex::Remove(const v1::DatasetState& state) {
  Controller& held = controllers_[state.controller()];
  const auto old = held.datasets.extract(NameOf(state));
  if (old.empty()) return;
  held.unconfirmed.erase(old.key());
  for (const auto& entry : ResolutionsOf(old.mapped())) {
    const auto found = resolutions_.find(entry.first);
    found->second.erase(state.controller());
    if (found->second.empty()) resolutions_.erase(found);
  }
}

absl::StatusOr<Resolution> CatalogIndex::Resolve(absl::string_view text,
                                                 absl::string_view controller) const {
  if (const auto found = resolutions_.find(text); found != resolutions_.end()) {
    const Resolution* first = nullptr;
    for (const auto& [holder, each] : found->second) {
      if (!controller.empty() && holder != controller) continue;
      if (first == nullptr) first = &each;
      if (each.manifest_hash != first->manifest_hash)
        return Ambiguous(text, first->controller, holder);
    }
    if (first != nullptr) return *first;
  }
  const auto reference = Reference::Parse(text);
  if (!reference.ok()) return reference.status();
  const auto& [name, revision, is_hash] = *reference;
  if (const std::string canonical = absl::StrCat(name, "@", revision); canonical != text)
    return Resolve(canonical, controller);
  if (revision == "dev") return NotInCatalog(text, "it does not follow dev");
  if (is_hash) return NotInCatalog(text, "it has only the hashes of versions and of latest");
  if (revision != "latest" &&
      absl::c_any_of(Holders(name, controller), std::mem_fn(&v1::DatasetState::shortened))) {
    return NotInCatalog(text, "the dataset has more versions than the stream carries");
  }
  return ExplainMiss(text, name, controller);
}

absl::StatusOr<v1::DatasetState> CatalogIndex::Get(absl::string_view name,
                                                   absl::string_view controller) const {
  // A revision in `name` then makes it malformed.
  const auto reference = Reference::Parse(absl::StrCat(name, "@latest"));
  if (!reference.ok()) return reference.status();
  const auto states = Holders(reference->dataset, controller);
  if (states.empty()) return ExplainMiss(name, reference->dataset, controller);
  if (states.size() > 1) return Ambiguous(name, states[0]->controller(), states[1]->controller());
  return *states[0];
}

std::vector<v1::DatasetState> CatalogIndex::Datasets() const {
  std::vector<v1::DatasetState> states;
  for (const Controller* held : Chosen("")) {
    for (const auto& entry : held->datasets) states.push_back(entry.second);
  }
  absl::c_stable_sort(states, [](const v1::DatasetState& a, const v1::DatasetState& b) {
    return std::tie(a.namespace_(), a.name()) < std::tie(b.namespace_(), b.name());
  });
  return states;
}

bool CatalogIndex::IsCurrent(absl::string_view controller) const {
  const auto chosen = Chosen(controller);
  return connected_ && (controller.empty() || !chosen.empty()) &&
         absl::c_all_of(chosen, std::mem_fn(&Controller::current));
}

absl::Duration CatalogIndex::Age(absl::string_view controller) const {
  const auto chosen = Chosen(controller);
  if (!controller.empty() && chosen.empty()) return absl::InfiniteDuration();
  absl::Duration age = AgeOf(last_response_);
  for (const Controller* held : chosen) age = std::max(age, AgeOf(held->last_current));
  return age;
}

std::vector<const CatalogIndex::Controller*> CatalogIndex::Chosen(
    absl::string_view controller) const {
  std::vector<const Controller*> chosen;
  for (const auto& [name, held] : controllers_) {
    if (controller.empty() || name == controller) chosen.push_back(&held);
  }
  return chosen;
}

std::vector<const v1::DatasetState*> CatalogIndex::Holders(const std::string& name,
                                                           absl::string_view controller) const {
  std::vector<const v1::DatasetState*> states;
  for (const Controller* held : Chosen(controller)) {
    if (const auto found = held->datasets.find(name); found != held->datasets.end())
      states.push_back(&found->second);
  }
  return states;
}

// It says "not found" only of what the catalog would know.
absl::Status CatalogIndex::ExplainMiss(absl::string_view text, const std::string& name,
                                       absl::string_view controller) const {
  if (!controller.empty() && Chosen(controller).empty())
    return NotInCatalog(text, absl::StrCat("it does not watch the controller ", controller));
  if ((!filter_.namespace_().empty() && !absl::StartsWith(name, filter_.namespace_() + "/")) ||
      (!filter_.datasets().empty() && !absl::c_linear_search(filter_.datasets(), name))) {
    return NotInCatalog(text, "its request leaves the dataset out");
  }
  if (!IsCurrent(controller)) {
    return ClientError(absl::StatusCode::kUnavailable, "CATALOG_NOT_CURRENT",
                       absl::StrCat("the catalog lacks ", text, ", but is not current"));
  }
  return ClientError(absl::StatusCode::kNotFound, "DATASET_NOT_FOUND",
                     absl::StrCat("there is no dataset ", text));
}

}  // namespace amp::gateway::internal
