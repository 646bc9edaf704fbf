#include "client/lib/catalog_mirror.h"

#include <vector>

#include "absl/strings/str_cat.h"
#include "diff/dataset_diff.h"

namespace amp::gateway::internal {
namespace {

namespace diff = ::ampgw::diff;

std::string DatasetOf(const v1::DatasetState& state) {
  return absl::StrCat(state.namespace_(), "/", state.name());
}

v1::DatasetState WithoutVersions(v1::DatasetState state) {
  state.clear_versions();
  return state;
}

// The difference between the event's two manifests, if an event of `change` has it.
const v1::SchemaDiff* FindSchemaDiff(const v1::DatasetEvent& event,
                                     const v1::DatasetChange& change) {
  for (const v1::DatasetEvent& other : change.events()) {
    if (other.has_schema_diff() && other.manifest_hash() == event.manifest_hash() &&
        other.previous_manifest_hash() == event.previous_manifest_hash()) {
      return &other.schema_diff();
    }
  }
  return nullptr;
}

}  // namespace

v1::WatchDatasetsResponse CatalogMirror::Apply(const v1::WatchDatasetsResponse& response) {
  v1::WatchDatasetsResponse out = response;
  out.clear_changes();
  for (const v1::DatasetChange& change : response.changes()) ApplyChange(change, out);

  // A controller that leaves the stream starts with a snapshot if it comes back.
  std::map<std::string, Snapshot> watched;
  for (const v1::ControllerWatchState& state : response.controllers()) {
    Snapshot& snapshot = watched[state.controller()] = std::move(snapshots_[state.controller()]);
    if (!state.caught_up() || std::exchange(snapshot.ended, true)) continue;
    Catalog& catalog = catalogs_[state.controller()];
    std::vector<v1::DatasetState> missing;
    for (const auto& [dataset, known] : catalog.datasets) {
      if (snapshot.seen.count(dataset) == 0) missing.push_back(WithoutVersions(known));
    }
    for (const v1::DatasetState& gone : missing) Update(gone, {}, out);
    snapshot.seen.clear();
    catalog.complete = true;
  }
  snapshots_ = std::move(watched);
  return out;
}

void CatalogMirror::ApplyChange(const v1::DatasetChange& change, v1::WatchDatasetsResponse& out) {
  // The versions that a response had no room for are not gone.
  const v1::DatasetState state =
      change.dataset().shortened() ? ReadState(change.dataset()) : change.dataset();
  const std::string dataset = DatasetOf(state);
  Catalog& catalog = catalogs_[state.controller()];
  Snapshot& snapshot = snapshots_[state.controller()];
  if (!snapshot.ended) snapshot.seen.insert(dataset);
  const auto known = catalog.datasets.find(dataset);
  if (change.deleted()) {
    Update(WithoutVersions(state), change, out);
  } else if (known == catalog.datasets.end() && !catalog.complete) {
    catalog.datasets.emplace(dataset, state);
    *out.add_changes() = change;
  } else if (known != catalog.datasets.end() && change.events().empty() &&
             diff::MayBeOlder(state, known->second)) {
    // This replica's sweep may not have reached a move that the last replica told of.
    Update(ReadState(state), change, out);
  } else {
    Update(state, change, out);
  }
}

void CatalogMirror::Update(const v1::DatasetState& state, const v1::DatasetChange& sent,
                           v1::WatchDatasetsResponse& out) {
  auto& datasets = catalogs_[state.controller()].datasets;
  v1::DatasetChange change = diff::DiffDatasets(datasets[DatasetOf(state)], state);
  if (change.deleted()) {
    datasets.erase(DatasetOf(state));
  } else {
    datasets[DatasetOf(state)] = state;
  }
  if (change.events().empty()) return;
  for (v1::DatasetEvent& event : *change.mutable_events()) {
    if (!diff::NeedsSchemaDiff(event)) continue;
    const v1::SchemaDiff* same = FindSchemaDiff(event, sent);
    if (same == nullptr) same = FindSchemaDiff(event, change);
    v1::SchemaDiff found = same != nullptr ? *same : ReadSchemaDiff(event, state);
    *event.mutable_schema_diff() = std::move(found);
  }
  *out.add_changes() = std::move(change);
}

v1::DatasetState CatalogMirror::ReadState(const v1::DatasetState& otherwise) const {
  v1::ListDatasetVersionsRequest request;
  request.set_controller(otherwise.controller());
  request.set_dataset(DatasetOf(otherwise));
  CallOptions fresh = options_;
  fresh.no_cache = true;
  const auto versions = client_.ListAll(request, fresh);
  return versions.ok() ? diff::StateOf(*versions) : otherwise;
}

v1::SchemaDiff CatalogMirror::ReadSchemaDiff(const v1::DatasetEvent& event,
                                             const v1::DatasetState& state) const {
  const auto describe = [&](const std::string& hash) {
    v1::DescribeDatasetRequest request;
    request.set_controller(state.controller());
    request.set_dataset(absl::StrCat(DatasetOf(state), "@", hash));
    return client_.Call(request, options_);
  };
  const auto before = describe(event.previous_manifest_hash());
  if (!before.ok()) return diff::UnknownSchemaDiff(std::string(before.status().message()));
  const auto after = describe(event.manifest_hash());
  if (!after.ok()) return diff::UnknownSchemaDiff(std::string(after.status().message()));
  return diff::DiffSchemas(before->tables(), after->tables());
}

}  // namespace amp::gateway::internal
