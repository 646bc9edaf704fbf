#pragma once

#include <map>
#include <set>
#include <string>
#include <utility>

#include "amp/gateway/client.h"

namespace amp::gateway::internal {

// What the reader of a catalog's watch has been told. It turns each new connection's snapshot into
// only what differs from that.
class CatalogMirror {
 public:
  // `options` are for the calls that it makes to explain a difference.
  CatalogMirror(Client client, CallOptions options)
      : client_(std::move(client)), options_(std::move(options)) {}

  // The next responses are from a new stream.
  void Reconnect() { snapshots_.clear(); }
  // The response as the reader should get it.
  v1::WatchDatasetsResponse Apply(const v1::WatchDatasetsResponse& response);

 private:
  struct Catalog {
    // By `namespace/name`.
    std::map<std::string, v1::DatasetState> datasets;
    // The reader has had a whole snapshot, so a dataset that it lacks is new.
    bool complete = false;
  };
  struct Snapshot {
    std::set<std::string> seen;
    bool ended = false;
  };

  void ApplyChange(const v1::DatasetChange& change, v1::WatchDatasetsResponse& out);
  // Tells the reader of `state`, if it differs. `sent` may have the schemas' differences already.
  void Update(const v1::DatasetState& state, const v1::DatasetChange& sent,
              v1::WatchDatasetsResponse& out);
  // Amp's state now, or `otherwise` if it cannot be read.
  v1::DatasetState ReadState(const v1::DatasetState& otherwise) const;
  v1::SchemaDiff ReadSchemaDiff(const v1::DatasetEvent& event, const v1::DatasetState& state) const;

  Client client_;
  CallOptions options_;
  // Both by controller.
  std::map<std::string, Catalog> catalogs_;
  std::map<std::string, Snapshot> snapshots_;
};

}  // namespace amp::gateway::internal
