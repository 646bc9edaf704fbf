// Lineage for releases that have none, from the `dependencies` of manifests. It is made of cached
// reads, and is not cached itself.
#include <deque>
#include <map>
#include <set>
#include <tuple>
#include <vector>

#include "server/amp/datasets.h"
#include "server/amp/lineage.h"
#include "server/amp/manifests.h"
#include "server/async/when_all.h"

namespace ampgw::amp {
namespace {

// A dataset under one of its names.
struct Vertex {
  // Two names for one manifest of one dataset are one node.
  std::string Identity() const { return (manifest ? name.At(hash) : name).ToString(); }

  DatasetRef name;
  std::string hash = {};
  // Null when the dataset is missing.
  Shared<Manifest> manifest = {};
};

struct Dependency {
  Vertex source;
  Vertex target;
  std::string alias;
};

// The dependencies that a walk follows from each node, by the node's identity.
using DependenciesOf = std::map<std::string, std::vector<Dependency>>;

Task<Vertex> WithManifest(Upstream upstream, DatasetRef name, std::string hash) {
  Shared<Manifest> manifest = co_await Try(ManifestOf(std::move(upstream), name.At(hash)));
  co_return Vertex{std::move(name), std::move(hash), std::move(manifest)};
}

Task<Vertex> ResolveVertex(Upstream upstream, DatasetRef name) {
  const Shared<v1::Dataset> dataset = co_await Try(Resolve(upstream, name));
  co_return co_await WithManifest(std::move(upstream), std::move(name), dataset->manifest_hash());
}

Task<std::vector<Dependency>> ReadBy(Upstream upstream, Vertex reader) {
  std::vector<Dependency> dependencies;
  if (!reader.manifest) co_return dependencies;
  for (const auto& [alias, reference] : reader.manifest->dependencies) {
    const DatasetRef name = co_await Try(ParseDataset(reference, RevisionRule::kRequired));
    absl::StatusOr<Vertex> source = co_await ResolveVertex(upstream, name);
    if (absl::IsNotFound(source.status())) source = Vertex{name};
    dependencies.push_back({co_await Try(std::move(source)), reader, alias});
  }
  co_return dependencies;
}

// What each manifest of a dataset reads. A manifest goes by its highest version, or else by `dev`.
Task<std::vector<Dependency>> ReadByAnyVersion(Upstream upstream, DatasetRef dataset) {
  std::vector<Dependency> all;
  const auto list = co_await ListVersions(upstream, dataset);
  if (absl::IsNotFound(list.status())) co_return all;
  co_await Try(list.status());
  std::map<std::string, std::string> tag_by_hash;
  for (const v1::DatasetVersion& version : (*list)->versions()) {
    tag_by_hash.emplace(version.manifest_hash(), version.version());
  }
  tag_by_hash.emplace((*list)->dev_hash(), kDev);
  for (const auto& [hash, tag] : tag_by_hash) {
    if (!IsHash(hash)) continue;
    Vertex reader = co_await Try(WithManifest(upstream, dataset.At(tag), hash));
    const std::vector<Dependency> read = co_await Try(ReadBy(upstream, std::move(reader)));
    all.insert(all.end(), read.begin(), read.end());
  }
  co_return all;
}

Task<DependenciesOf> IndexReaders(Upstream upstream) {
  const Shared<v1::ListDatasetsResponse> list = co_await Try(ListDatasets(upstream));
  std::vector<Task<std::vector<Dependency>>> lookups;
  for (const v1::DatasetSummary& summary : list->datasets()) {
    const auto dataset =
        ParseDataset(summary.namespace_() + "/" + summary.name(), RevisionRule::kNone);
    if (dataset.ok()) lookups.push_back(ReadByAnyVersion(upstream, *dataset));
  }
  auto found = co_await Try(async::AllOf(std::move(lookups), kRequestsPerCall));
  DependenciesOf readers;
  for (std::vector<Dependency>& dependencies : found) {
    for (Dependency& one : dependencies) readers[one.source.Identity()].push_back(std::move(one));
  }
  co_return readers;
}

class LineageBuilder {
 public:
  LineageBuilder(Upstream upstream, Vertex anchor, LineageQuery query)
      : upstream_(std::move(upstream)), anchor_(std::move(anchor)), query_(query) {
    graph_.set_controller(upstream_.name());
    graph_.set_anchor(anchor_.name.ToString());
    AddNode(anchor_, 0);
  }

  // Breadth first: downstream through `readers`, or upstream if that is null.
  Task<void> Walk(DependenciesOf* readers) {
    std::set<std::string> reached = {anchor_.Identity()};
    for (std::deque<std::pair<Vertex, uint32_t>> queue = {{anchor_, 0}}; !queue.empty();
         queue.pop_front()) {
      const auto [vertex, depth] = queue.front();
      std::vector<Dependency> dependencies;
      if (readers != nullptr) {
        dependencies = (*readers)[vertex.Identity()];
      } else {
        dependencies = co_await Try(ReadBy(upstream_, vertex));
      }
      for (const Dependency& dependency : dependencies) {
        const Vertex& next = readers != nullptr ? dependency.target : dependency.source;
        const bool is_new = !reached.contains(next.Identity());
        if (depth >= query_.max_depth.value_or(UINT32_MAX) ||
            (is_new && reached.size() > query_.max_nodes.value_or(UINT32_MAX))) {
          graph_.set_truncated(true);
          continue;
        }
        AddEdge(dependency);
        if (!reached.insert(next.Identity()).second) continue;
        AddNode(next, depth + 1);
        queue.emplace_back(next, depth + 1);
      }
    }
    co_return absl::OkStatus();
  }

  v1::GetDatasetLineageResponse Finish() {
    for (const auto& [identity, name] : names_) {
      if (ReachesItself(identity)) graph_.add_cycles(name);
    }
    return std::move(graph_);
  }

 private:
  void AddNode(const Vertex& vertex, uint32_t depth) {
    if (!names_.emplace(vertex.Identity(), vertex.name.ToString()).second) return;
    v1::LineageNode& node = *graph_.add_nodes();
    node.set_dataset(vertex.name.ToString());
    node.set_status(vertex.manifest ? v1::LINEAGE_NODE_STATUS_OK : v1::LINEAGE_NODE_STATUS_MISSING);
    node.set_status_text(vertex.manifest ? "ok" : "missing");
    if (vertex.manifest) node.set_kind(vertex.manifest->kind);
    node.set_resolved_hash(vertex.hash);
    node.set_depth(depth);
    graph_.set_depth(std::max(graph_.depth(), depth));
  }

  void AddEdge(const Dependency& dependency) {
    const std::string source = dependency.source.Identity();
    if (!readers_[source].emplace(dependency.target.Identity(), dependency.alias).second) return;
    v1::LineageEdge& edge = *graph_.add_edges();
    edge.set_source(dependency.source.name.ToString());
    edge.set_target(dependency.target.name.ToString());
    edge.set_alias(dependency.alias);
    if (dependency.source.manifest) edge.set_resolved_source(source);
  }

  bool ReachesItself(const std::string& start) {
    std::set<std::string> reached;
    for (std::vector<std::string> pending = {start}; !pending.empty();) {
      const std::string identity = std::move(pending.back());
      pending.pop_back();
      for (const auto& [reader, alias] : readers_[identity]) {
        if (reached.insert(reader).second) pending.push_back(reader);
      }
    }
    return reached.contains(start);
  }

  Upstream upstream_;
  Vertex anchor_;
  LineageQuery query_;
  v1::GetDatasetLineageResponse graph_;
  // Both by identity: each node's name, and its readers with their aliases for it.
  std::map<std::string, std::string> names_;
  std::map<std::string, std::set<std::pair<std::string, std::string>>> readers_;
};

}  // namespace

Task<v1::GetDatasetLineageResponse> ComputeLineage(Upstream upstream, DatasetRef dataset,
                                                   LineageQuery query) {
  LineageBuilder builder(upstream, co_await Try(ResolveVertex(upstream, dataset)), query);
  if (query.upstream) co_await Try(builder.Walk(nullptr));
  if (query.downstream) {
    DependenciesOf readers = co_await Try(IndexReaders(upstream));
    co_await Try(builder.Walk(&readers));
  }
  co_return builder.Finish();
}

}  // namespace ampgw::amp
