#include "client/cli/views/apply_view.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "client/cli/views/message_view.h"
#include "client/cli/views/plan_view.h"
#include "client/cli/views/progress_view.h"

namespace ampgw::cli {
namespace {

// A long chain would push its bars off the screen.
constexpr int kMaxTreeIndent = 24;

std::string DoneText(const v1::ProjectStep& step) {
  if (!step.outcome().empty()) return step.outcome();
  const std::string job = FormatJob(step.job().controller(), step.job().id());
  switch (step.action()) {
    case v1::PROJECT_ACTION_REGISTER:
      return "registered manifest " + ShortHash(step.manifest_hash());
    case v1::PROJECT_ACTION_DEPLOY:
      return step.has_job() ? "deployed as job " + job : "deployed";
    case v1::PROJECT_ACTION_RESTART:
      return step.has_job() ? "restarted job " + job : "restarted";
    case v1::PROJECT_ACTION_WAIT:
      return "caught up";
    case v1::PROJECT_ACTION_PUBLISH:
      return "published " + step.version();
    case v1::PROJECT_ACTION_RETIRE:
      return absl::StrCat("retired", absl::StripPrefix(step.description(), "retire"));
    default:
      return "done: " + step.description();
  }
}

Span StepSpan(const v1::ProjectStep& step) {
  switch (step.state()) {
    case v1::PROJECT_STEP_STATE_RUNNING:
      if (absl::string_view goal = step.description(); absl::ConsumePrefix(&goal, "wait ")) {
        return absl::StrCat("waiting ", goal);
      }
      return step.description();
    case v1::PROJECT_STEP_STATE_DONE:
      return {DoneText(step), Style::kGood};
    case v1::PROJECT_STEP_STATE_FAILED:
      return {"failed: " + step.description(), Style::kBad};
    case v1::PROJECT_STEP_STATE_SKIPPED:
      return {"skipped: " + step.description(), Style::kWarning};
    default:
      return {"next: " + step.description(), Style::kDim};
  }
}

}  // namespace

void ApplyView::Start(const v1::ProjectPlan& plan) {
  plan_ = plan;
  for (const v1::DatasetPlan& dataset : plan.datasets()) {
    // The plan is by depth, so the last of its dependencies is a deepest one.
    std::optional<size_t> parent;
    for (const std::string& name : dataset.dependencies()) {
      const auto found = node_of_dataset_.find(name);
      if (found != node_of_dataset_.end()) parent = std::max(parent.value_or(0), found->second);
    }
    (parent ? nodes_[*parent].children : roots_).push_back(nodes_.size());
    node_of_dataset_[dataset.dataset()] = nodes_.size();
    Node& node = nodes_.emplace_back();
    node.label = absl::StrCat(dataset.dataset(), " ", dataset.version());
    for (const v1::ProjectStep& step : dataset.steps()) {
      node.step_ids.push_back(step.id());
      steps_[step.id()] = step;
    }
  }
  for (const v1::ProjectLeftover& leftover : plan.leftovers()) {
    if (!leftover.has_step()) continue;
    roots_.push_back(nodes_.size());
    Node& node = nodes_.emplace_back();
    node.label = absl::StrCat(leftover.dataset(), " ", LeftoverName(leftover));
    node.step_ids = {leftover.step().id()};
    steps_[leftover.step().id()] = leftover.step();
  }
}

Lines ApplyView::Update(const v1::ApplyProjectResponse& response) {
  if (response.has_plan()) Start(response.plan());
  Lines lines;
  // The reading that ends a wait comes in the same batch as that end.
  for (const v1::ProjectProgress& update : response.progress()) {
    Append(lines, UpdateProgress(update));
  }
  for (const v1::ProjectStep& step : response.steps()) {
    const bool changed = std::exchange(steps_[step.id()], step).state() != step.state();
    const bool brief =
        step.state() == v1::PROJECT_STEP_STATE_RUNNING && step.action() != v1::PROJECT_ACTION_WAIT;
    if (changed && !brief) lines.push_back({step.dataset() + ": ", StepSpan(step)});
  }
  return lines;
}

Lines ApplyView::UpdateProgress(const v1::ProjectProgress& update) {
  const auto found = node_of_dataset_.find(update.dataset());
  if (found == node_of_dataset_.end() || update.progress().tables().empty()) return {};
  v1::JobProgress& progress = nodes_[found->second].progress;
  std::map<std::string, std::string> ranges;
  for (const v1::TableProgress& table : progress.tables()) {
    ranges[table.name()] = PositionOf(table);
  }
  progress = update.progress();
  nodes_[found->second].has_target = update.has_target_block();
  if (!update.has_target_block()) {
    for (v1::TableProgress& table : *progress.mutable_tables()) {
      table.clear_fraction();
      table.clear_time_left();
    }
  }
  Lines lines;
  for (const v1::TableProgress& table : progress.tables()) {
    if (ranges[table.name()] == PositionOf(table)) continue;
    lines.push_back({absl::StrCat(update.dataset(), ": ", ProgressSentence(table))});
  }
  return lines;
}

// Its first step that is not done, or else its last.
Span ApplyView::StateOf(const Node& node) const {
  if (node.step_ids.empty()) return {"left alone", Style::kDim};
  for (const uint32_t id : node.step_ids) {
    if (steps_.at(id).state() != v1::PROJECT_STEP_STATE_DONE) return StepSpan(steps_.at(id));
  }
  return StepSpan(steps_.at(node.step_ids.back()));
}

Lines ApplyView::Draw(const std::vector<Row>& rows, int columns) const {
  // Laid out together, so that all bars line up.
  v1::JobProgress all;
  Lines heads;
  heads.reserve(rows.size());
  for (const Row& row : rows) {
    heads.push_back({row.prefix + row.node->label, StateOf(*row.node)});
    for (const v1::TableProgress& table : row.node->progress.tables()) {
      v1::TableProgress& copy = *all.add_tables() = table;
      copy.set_name(row.table_prefix + table.name());
    }
  }
  heads = AlignColumns(heads);
  const Lines bars = ProgressBars(all, columns);
  Lines lines;
  auto bar = bars.begin();
  for (size_t index = 0; index < rows.size(); ++index) {
    lines.push_back(heads[index]);
    for (int left = rows[index].node->progress.tables_size(); left > 0; --left) {
      lines.push_back(*bar++);
    }
  }
  return lines;
}

Lines ApplyView::Tree(int columns) const {
  std::vector<Row> rows;
  // Here, `table_prefix` is still only what continues the branches above.
  std::vector<Row> stack;
  stack.reserve(nodes_.size());
  for (auto root = roots_.rbegin(); root != roots_.rend(); ++root) {
    stack.push_back({&nodes_[*root], "", ""});
  }
  while (!stack.empty()) {
    Row& row = rows.emplace_back(std::move(stack.back()));
    stack.pop_back();
    const std::vector<size_t>& children = row.node->children;
    const std::string above = row.table_prefix;
    const bool indent = Width({above}) < kMaxTreeIndent;
    for (auto child = children.rbegin(); child != children.rend(); ++child) {
      const bool last = child == children.rbegin();
      stack.push_back({&nodes_[*child], above + (last ? "└─ " : "├─ "),
                       indent ? above + (last ? "   " : "│  ") : above});
    }
    row.table_prefix += children.empty() ? "   " : "│  ";
  }
  return Draw(rows, columns);
}

Lines ApplyView::Fitted(ScreenSize screen) const {
  int height = 0;
  for (const Node& node : nodes_) height += 1 + node.progress.tables_size();
  if (height < screen.rows) return Tree(screen.columns);
  const auto at_work = [this](uint32_t id) {
    const v1::ProjectStepState state = steps_.at(id).state();
    return state == v1::PROJECT_STEP_STATE_RUNNING || state == v1::PROJECT_STEP_STATE_FAILED;
  };
  std::vector<Row> rows;
  for (const Node& node : nodes_) {
    if (std::any_of(node.step_ids.begin(), node.step_ids.end(), at_work)) {
      rows.push_back({&node, "", "   "});
    }
  }
  const auto done = std::count_if(steps_.begin(), steps_.end(), [](const auto& entry) {
    return entry.second.state() == v1::PROJECT_STEP_STATE_DONE;
  });
  Lines lines = {{{absl::StrCat(done, " of ", steps_.size(), " steps are done"), Style::kBold}}};
  Append(lines, Draw(rows, screen.columns));
  return lines;
}

std::string ApplyView::Summary() const {
  const std::vector<v1::ProjectStep> running = StepsIn(v1::PROJECT_STEP_STATE_RUNNING);
  if (running.empty()) return steps_.empty() ? "planning" : "between steps";
  const v1::ProjectStep& step = running.front();
  std::string text = absl::StrCat(step.dataset(), ": ", StepSpan(step).text());
  if (const auto node = node_of_dataset_.find(step.dataset()); node != node_of_dataset_.end()) {
    const auto& tables = nodes_[node->second].progress.tables();
    const auto slowest =
        std::min_element(tables.begin(), tables.end(), [](const auto& left, const auto& right) {
          return left.current_block() < right.current_block();
        });
    if (slowest != tables.end()) absl::StrAppend(&text, " (", ProgressSentence(*slowest), ")");
  }
  return running.size() == 1 ? text : absl::StrCat(text, "; and ", running.size() - 1, " more");
}

bool ApplyView::HasTarget(const std::string& dataset) const {
  const auto found = node_of_dataset_.find(dataset);
  return found != node_of_dataset_.end() && nodes_[found->second].has_target;
}

std::vector<v1::ProjectStep> ApplyView::StepsIn(v1::ProjectStepState state) const {
  std::vector<v1::ProjectStep> steps;
  for (const auto& [id, step] : steps_) {
    if (step.state() == state) steps.push_back(step);
  }
  return steps;
}

}  // namespace ampgw::cli
