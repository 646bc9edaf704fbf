#include "client/cli/views/dataset_views.h"

#include <map>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "client/cli/views/message_view.h"

namespace ampgw::cli {
namespace {

// A lineage's nodes and edges, by the names of the nodes.
class LineageGraph {
 public:
  struct Link {
    std::string dataset;
    std::string alias;
  };
  using Links = std::map<std::string, std::vector<Link>>;

  explicit LineageGraph(const v1::GetDatasetLineageResponse& lineage) {
    std::map<std::string, std::string> by_hash;
    for (const v1::LineageNode& node : lineage.nodes()) {
      nodes_[node.dataset()] = &node;
      const std::string name = node.dataset().substr(0, node.dataset().find('@'));
      by_hash.emplace(absl::StrCat(name, "@", node.resolved_hash()), node.dataset());
    }
    for (const v1::LineageEdge& edge : lineage.edges()) {
      // A reader may declare the anchor by another revision than the one that was asked for.
      const auto same = by_hash.find(edge.resolved_source());
      const bool renamed = !nodes_.contains(edge.source()) && same != by_hash.end();
      const std::string& source = renamed ? same->second : edge.source();
      sources[edge.target()].push_back({source, edge.alias()});
      readers[source].push_back({edge.target(), edge.alias()});
    }
  }

  Span Kind(const std::string& dataset) const {
    const auto node = nodes_.find(dataset);
    if (node == nodes_.end()) return "";
    if (node->second->status() == v1::LINEAGE_NODE_STATUS_MISSING) {
      return {"  missing", Style::kBad};
    }
    // Amp's name for the kind of a derived dataset is "manifest".
    const std::string& kind = node->second->kind();
    return {"  " + (kind == "manifest" ? "derived" : kind), Style::kDim};
  }

  Links sources;
  Links readers;

 private:
  std::map<std::string, const v1::LineageNode*> nodes_;
};

Lines Branches(const LineageGraph& graph, const LineageGraph::Links& links,
               const std::string& parent, const std::string& indent, std::set<std::string>& seen) {
  const auto children = links.find(parent);
  if (children == links.end()) return {};
  Lines lines;
  for (const auto& child : children->second) {
    const bool last = &child == &children->second.back();
    const bool is_new = seen.insert(child.dataset).second;
    lines.push_back(
        {indent + (last ? "└── " : "├── "),
         ShortHash(child.dataset),
         graph.Kind(child.dataset),
         {absl::StrCat("  (as ", child.alias, is_new ? ")" : "; see above)"), Style::kDim}});
    if (is_new) {
      Append(lines, Branches(graph, links, child.dataset, indent + (last ? "    " : "│   "), seen));
    }
  }
  return lines;
}

std::string DotString(const std::string& text) {
  return absl::StrCat("\"", absl::StrReplaceAll(text, {{"\\", "\\\\"}, {"\"", "\\\""}}), "\"");
}

}  // namespace

Lines VersionsView(const v1::ListDatasetVersionsResponse& response) {
  Lines rows;
  bool dev_shown = response.dev_hash().empty();
  for (const v1::DatasetVersion& version : response.versions()) {
    std::vector<std::string> tags;
    if (version.version() == response.latest()) tags.emplace_back("latest");
    if (version.manifest_hash() == response.dev_hash()) {
      tags.emplace_back("dev");
      dev_shown = true;
    }
    rows.push_back({version.version(), absl::StrJoin(tags, ","), FormatTime(version.updated_at()),
                    version.manifest_hash()});
  }
  if (!dev_shown) rows.push_back({"", "dev", "", response.dev_hash()});
  return TitledTable({"VERSION", "TAGS", "UPDATED", "MANIFEST"}, rows);
}

Lines SchemasView(const google::protobuf::RepeatedPtrField<v1::TableSchema>& tables) {
  Lines lines;
  for (const v1::TableSchema& table : tables) {
    if (!lines.empty()) lines.emplace_back();
    lines.push_back({{"Table " + table.name(), Style::kBold},
                     table.network().empty() ? "" : " on " + table.network()});
    if (!table.sql().empty()) Append(lines, SplitLines(table.sql()));
    Append(lines, TableView(table, "columns",
                            {{"COLUMN", "name"}, {"TYPE", "type"}, {"NULLABLE", "nullable"}}));
  }
  return lines;
}

Lines DescriptionView(const v1::DescribeDatasetResponse& response) {
  v1::DescribeDatasetResponse head = response;
  head.clear_tables();
  Lines lines = DetailView(head);
  lines.emplace_back();
  Append(lines, SchemasView(response.tables()));
  return lines;
}

Lines LineageTree(const v1::GetDatasetLineageResponse& lineage) {
  const LineageGraph graph(lineage);
  Lines lines = {{{ShortHash(lineage.anchor()), Style::kBold}, graph.Kind(lineage.anchor())}};
  for (const auto& [title, links] :
       {std::pair{"reads", &graph.sources}, std::pair{"is read by", &graph.readers}}) {
    std::set<std::string> seen = {lineage.anchor()};
    const Lines branches = Branches(graph, *links, lineage.anchor(), "", seen);
    if (!branches.empty()) lines.push_back({{title, Style::kDim}});
    Append(lines, branches);
  }
  return lines;
}

Lines LineageDot(const v1::GetDatasetLineageResponse& lineage) {
  Lines lines = {{"digraph lineage {"}, {"  rankdir=LR;"}, {"  node [shape=box];"}};
  for (const v1::LineageNode& node : lineage.nodes()) {
    const char* style = node.dataset() == lineage.anchor() ? "bold" : "solid";
    if (node.status() == v1::LINEAGE_NODE_STATUS_MISSING) style = "dashed";
    lines.push_back({absl::StrCat("  ", DotString(node.dataset()), " [style=", style, "];")});
  }
  const LineageGraph graph(lineage);
  for (const auto& [source, readers] : graph.readers) {
    for (const auto& reader : readers) {
      lines.push_back({absl::StrCat("  ", DotString(source), " -> ", DotString(reader.dataset),
                                    " [label=", DotString(reader.alias), "];")});
    }
  }
  lines.push_back({"}"});
  return lines;
}

}  // namespace ampgw::cli
