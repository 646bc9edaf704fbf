#pragma once

// An apply in progress, as a tree for a terminal or as lines for a log.

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "amp/gateway/v1/project_service.pb.h"
#include "client/cli/terminal/console.h"
#include "client/cli/views/format.h"

namespace ampgw::cli {

class ApplyView {
 public:
  // Takes each response in turn, and gives a line for each step and table that has moved.
  Lines Update(const v1::ApplyProjectResponse& response);

  // Each dataset below the deepest one that it reads, with a row for each of its tables. A row has
  // a bar only if the wait has a target.
  Lines Tree(int columns) const;
  // The tree, or if that is too tall, a count and only the datasets that are at work.
  Lines Fitted(ScreenSize screen) const;

  // Such as `acme/gas: waiting for block 100 (logs: block 62, 62%); and 2 more`.
  std::string Summary() const;

  // The steps that are in `state` now, in the plan's order.
  std::vector<v1::ProjectStep> StepsIn(v1::ProjectStepState state) const;
  // Whether the dataset's last progress was measured against a block.
  bool HasTarget(const std::string& dataset) const;
  const v1::ProjectPlan& plan() const { return plan_; }

 private:
  // A dataset or a leftover.
  struct Node {
    std::string label;
    std::vector<uint32_t> step_ids;
    std::vector<size_t> children;
    v1::JobProgress progress;
    bool has_target = false;
  };
  // A node, with what stands before its label and before its tables.
  struct Row {
    const Node* node;
    std::string prefix;
    std::string table_prefix;
  };

  void Start(const v1::ProjectPlan& plan);
  Lines UpdateProgress(const v1::ProjectProgress& update);
  Span StateOf(const Node& node) const;
  Lines Draw(const std::vector<Row>& rows, int columns) const;

  v1::ProjectPlan plan_;
  std::vector<Node> nodes_;
  std::vector<size_t> roots_;
  std::map<std::string, size_t> node_of_dataset_;
  std::map<uint32_t, v1::ProjectStep> steps_;
};

}  // namespace ampgw::cli
