// The graph of datasets that a version reads, and that read it.

#include <algorithm>
#include <deque>
#include <set>
#include <tuple>

#include "sim/route.h"

namespace ampsim {
namespace {

constexpr int64_t kDefaultLineageDepth = 100;
constexpr int64_t kDefaultLineageNodes = 1000;

struct LineageNode {
  // Two references to one manifest of one dataset are the same node.
  std::string Identity() const { return (manifest ? Pinned(name, *manifest) : name).Text(); }

  Reference name;                            // As declared.
  std::shared_ptr<const Manifest> manifest;  // Null when it is missing.
  int64_t depth = 0;
};

struct LineageEdge {
  LineageNode source;
  LineageNode target;
  std::string alias;
};

class LineageGraph {
 public:
  LineageGraph(const Catalog& catalog, const LineageNode& anchor)
      : catalog_(catalog), nodes_{anchor}, listed_{anchor.Identity()} {}

  // Adds what lies in one direction, breadth first. The anchor does not count towards `max_nodes`.
  void Walk(bool upstream, int64_t max_depth, int64_t max_nodes) {
    std::deque<LineageNode> frontier = {nodes_.front()};
    std::set<std::string> reached = {frontier.front().Identity()};
    for (; !frontier.empty(); frontier.pop_front()) {
      const LineageNode& node = frontier.front();
      for (const LineageEdge& edge : upstream ? EdgesInto(node) : EdgesOutOf(node)) {
        LineageNode next = upstream ? edge.source : edge.target;
        next.depth = node.depth + 1;
        const bool is_new = !reached.contains(next.Identity());
        if (next.depth > max_depth || (is_new && std::ssize(reached) > max_nodes)) {
          truncated_ = true;
          continue;
        }
        edges_.try_emplace({edge.source.Identity(), edge.target.Identity(), edge.alias}, edge);
        if (!is_new) continue;
        reached.insert(next.Identity());
        frontier.push_back(next);
        if (listed_.insert(next.Identity()).second) nodes_.push_back(next);
      }
    }
  }

  Json ToJson() const {
    Json nodes = Json::array();
    Json cycles = Json::array();
    int64_t depth = 0;
    for (const LineageNode& node : nodes_) {
      nodes.push_back({{"dataset", node.name.Text()},
                       {"kind", node.manifest ? Json(node.manifest->kind) : Json()},
                       {"status", node.manifest ? "ok" : "missing"},
                       {"resolved_hash", node.manifest ? Json(node.manifest->hash) : Json()},
                       {"depth", node.depth}});
      if (IsOnCycle(node.Identity())) cycles.push_back(node.name.Text());
      depth = std::max(depth, node.depth);
    }
    Json edges = Json::array();
    for (const auto& [key, edge] : edges_) {
      edges.push_back(
          {{"source", edge.source.name.Text()},
           {"target", edge.target.name.Text()},
           {"alias", edge.alias},
           {"resolved_source", edge.source.manifest ? Json(edge.source.Identity()) : Json()}});
    }
    return {{"anchor", nodes_.front().name.Text()},
            {"nodes", std::move(nodes)},
            {"edges", std::move(edges)},
            {"depth", depth},
            {"truncated", truncated_},
            {"cycles", std::move(cycles)}};
  }

 private:
  std::vector<LineageEdge> EdgesInto(const LineageNode& reader) const {
    std::vector<LineageEdge> edges;
    if (!reader.manifest) return edges;
    for (const auto& [alias, source] : reader.manifest->dependencies) {
      edges.push_back({{source, catalog_.ResolveDependency(source)}, reader, alias});
    }
    return edges;
  }

  // A reader is named by its highest version, or by `dev` if no version holds its manifest.
  std::vector<LineageEdge> EdgesOutOf(const LineageNode& source) const {
    std::vector<LineageEdge> edges;
    for (const auto& [name, dataset] : catalog_.datasets) {
      std::vector<std::string> tags = dataset.VersionsByPrecedence();
      tags.emplace_back("dev");
      for (const std::string& tag : tags) {
        const Reference reader = {name.first, name.second, tag};
        for (LineageEdge& edge : EdgesInto({reader, catalog_.Resolve(reader)})) {
          if (edge.source.Identity() == source.Identity()) edges.push_back(std::move(edge));
        }
      }
    }
    return edges;
  }

  bool IsOnCycle(const std::string& start) const {
    std::set<std::string> reached;
    for (std::deque<std::string> frontier = {start}; !frontier.empty(); frontier.pop_front()) {
      for (auto edge = edges_.lower_bound({frontier.front(), "", ""});
           edge != edges_.end() && std::get<0>(edge->first) == frontier.front(); ++edge) {
        const std::string& target = std::get<1>(edge->first);
        if (reached.insert(target).second) frontier.push_back(target);
      }
    }
    return reached.contains(start);
  }

  const Catalog& catalog_;
  std::vector<LineageNode> nodes_;
  std::set<std::string> listed_;
  // By source, target and alias.
  std::map<std::tuple<std::string, std::string, std::string>, LineageEdge> edges_;
  bool truncated_ = false;
};

Reply GetLineage(Call& call) {
  const Reference anchor = call.PathDataset();
  const std::string direction = call.QueryOr("direction", "upstream");
  if (direction != "upstream" && direction != "downstream" && direction != "both") {
    throw BadQuery("direction: unknown variant `" + direction + "`");
  }
  const int64_t max_depth = call.QueryInteger("max_depth").value_or(kDefaultLineageDepth);
  const int64_t max_nodes = call.QueryInteger("max_nodes").value_or(kDefaultLineageNodes);
  LineageGraph graph(call.db().catalog, {anchor, call.Resolve(anchor)});
  if (direction != "downstream") graph.Walk(/*upstream=*/true, max_depth, max_nodes);
  if (direction != "upstream") graph.Walk(/*upstream=*/false, max_depth, max_nodes);
  return JsonReply(graph.ToJson());
}

}  // namespace

std::vector<Route> LineageRoutes() {
  return {{"GET", "/datasets/{namespace}/{name}/versions/{revision}/lineage", GetLineage,
           "RESOLVE_REVISION_ERROR", nullptr, &Features::lineage}};
}

}  // namespace ampsim
