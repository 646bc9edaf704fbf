// Table revisions, their files, and restoring them from storage. Never cached.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "amp/gateway/v1/dataset_service.pb.h"
#include "amp/gateway/v1/table_service.pb.h"
#include "server/amp/upstream.h"

namespace ampgw::amp {

struct RevisionQuery {
  std::optional<bool> active;
  // Only ids below this.
  std::optional<int64_t> before_id;
  int limit;
};

// A table of a dataset.
struct TableRef {
  DatasetRef dataset;
  std::string table;
};

// Newest id first, also on a release that cannot page. Fewer than the limit are the last. From such
// a release it may give more.
Task<std::vector<v1::Revision>> ListRevisions(Upstream upstream, RevisionQuery query);
// Every page; or, with `known`, enough of them to have every revision above that id.
Task<std::vector<v1::Revision>> ListAllRevisions(Upstream upstream, std::optional<bool> active,
                                                 std::optional<int64_t> known = std::nullopt);
// The `namespace/name@hash` whose job made the revision. Amp deactivates it only under that name.
DatasetRef MadeFor(const v1::Revision& revision);
// From the version 7 UUID that ends a path of Amp's own making. Unset for any other path.
std::optional<absl::Time> CreationTimeOf(const v1::Revision& revision);
Task<v1::Revision> GetRevision(Upstream upstream, int64_t id);
Task<v1::File> GetFile(Upstream upstream, int64_t id);

// Gives the revision's id.
Task<int64_t> CreateRevision(Upstream upstream, TableRef table, std::string path);
// NOT_FOUND for an unknown revision, to which Amp answers 500.
Task<void> ActivateRevision(Upstream upstream, int64_t id, TableRef table);
Task<void> DeactivateRevision(Upstream upstream, TableRef table);
Task<v1::PruneRevisionResponse> PruneRevision(Upstream upstream, v1::PruneRevisionRequest options);
Task<v1::TruncateRevisionResponse> TruncateRevision(Upstream upstream,
                                                    v1::TruncateRevisionRequest options);
Task<v1::RestoreRevisionResponse> RestoreRevision(Upstream upstream, int64_t id);
Task<void> DeleteRevision(Upstream upstream, int64_t id);

Task<v1::RestoreDatasetResponse> RestoreDataset(Upstream upstream, DatasetRef dataset);
Task<void> RestoreTable(Upstream upstream, TableRef table, std::optional<int64_t> location_id);

}  // namespace ampgw::amp
