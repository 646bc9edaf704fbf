#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "amp/gateway/catalog.h"
#include "client/lib/retry.h"

namespace amp::gateway::internal {

// What a `Catalog` holds. It answers that class's lookups, and has no lock.
class CatalogIndex {
 public:
  explicit CatalogIndex(v1::WatchDatasetsRequest filter) : filter_(std::move(filter)) {}

  // Gives the deletions that the response implies, beyond its own changes.
  std::vector<v1::DatasetChange> Apply(const v1::WatchDatasetsResponse& response);
  void NoteBreak() { connected_ = false; }

  absl::StatusOr<Resolution> Resolve(absl::string_view text, absl::string_view controller) const;
  absl::StatusOr<v1::DatasetState> Get(absl::string_view name, absl::string_view controller) const;
  std::vector<v1::DatasetState> Datasets() const;
  bool IsCurrent(absl::string_view controller) const;
  absl::Duration Age(absl::string_view controller) const;

 private:
  struct Controller {
    // By `namespace/name`.
    std::map<std::string, v1::DatasetState> datasets;
    // Those from before a reset that the new snapshot has not had yet.
    std::set<std::string> unconfirmed;
    bool current = false;
    std::optional<Stopwatch> last_current;
  };

  void Add(const v1::DatasetState& state);
  // Drops whatever is held under the controller and name of `state`.
  void Remove(const v1::DatasetState& state);
  // That one if it is watched, or for "" all.
  std::vector<const Controller*> Chosen(absl::string_view controller) const;
  std::vector<const v1::DatasetState*> Holders(const std::string& name,
                                               absl::string_view controller) const;
  absl::Status ExplainMiss(absl::string_view text, const std::string& name,
                           absl::string_view controller) const;

  v1::WatchDatasetsRequest filter_;
  bool connected_ = false;
  std::optional<Stopwatch> last_response_;
  std::map<std::string, Controller> controllers_;
  // By every spelling of a reference but a hash in upper case, and then by controller.
  absl::flat_hash_map<std::string, std::map<std::string, Resolution>> resolutions_;
};

}  // namespace amp::gateway::internal
