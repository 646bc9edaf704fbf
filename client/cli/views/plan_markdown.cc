#include "client/cli/views/plan_markdown.h"

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "client/cli/views/plan_view.h"

namespace ampgw::cli {
namespace {

// For each of the three long parts.
constexpr size_t kPartBytes = 20'000;
constexpr int kWidestLine = 1'100;

// More backticks than `text` has in a row, and at least `least`.
std::string FenceFor(const std::string& text, size_t least) {
  size_t run = 0;
  for (const char c : text) {
    run = c == '`' ? run + 1 : 0;
    least = std::max(least, run + 1);
  }
  return std::string(least, '`');
}

// It may stand in a table's cell.
std::string Code(const std::string& text) {
  constexpr int kWidestName = 200;
  if (text.empty()) return "";
  // A table is split into cells before code is read, and renderers differ over `\|`.
  const std::string plain =
      absl::StrReplaceAll(Render(Truncate({text}, kWidestName), false), {{"|", "\\u007c"}});
  const std::string fence = FenceFor(plain, 1);
  const char* pad = fence.size() > 1 ? " " : "";
  return absl::StrCat(fence, pad, plain, pad, fence);
}

// Those of `lines` that fit, as plain text. Gives the number of the others.
int64_t AddWhatFits(const Lines& lines, std::vector<std::string>& fitting) {
  size_t bytes = 0;
  for (const Line& line : lines) {
    std::string text = Render(Truncate(line, kWidestLine), false);
    bytes += text.size() + 1;
    if (bytes > kPartBytes) break;
    fitting.push_back(std::move(text));
  }
  return std::ssize(lines) - std::ssize(fitting);
}

Lines CodeBlock(const Lines& content, const char* language) {
  std::vector<std::string> texts;
  const int64_t left_out = AddWhatFits(content, texts);
  if (left_out > 0) texts.push_back(absl::StrCat("... and ", CountOf(left_out, "more line")));
  std::string fence;
  for (const std::string& text : texts) fence = FenceFor(text, std::max<size_t>(fence.size(), 3));
  Lines lines = {{}, {fence + language}};
  for (const std::string& text : texts) lines.push_back({text});
  lines.push_back({fence});
  return lines;
}

Lines ChangeTable(const v1::ProjectPlan& plan) {
  Lines lines = {{}, {"| Dataset | Version | Change | Data |"}, {"|---|---|---|---|"}};
  size_t bytes = 0;
  int64_t left_out = 0;
  const auto add = [&](const std::string& dataset, const std::string& version,
                       const std::string& change, const char* data) {
    const std::string row =
        absl::StrCat("| ", Code(dataset), " | ", version, " | ", change, " | ", data, " |");
    bytes += row.size() + 1;
    if (bytes > kPartBytes) {
      ++left_out;
    } else {
      lines.push_back({row});
    }
  };
  for (const v1::DatasetPlan& one : plan.datasets()) {
    if (one.steps().empty()) continue;
    const bool publishes = one.steps().rbegin()->action() == v1::PROJECT_ACTION_PUBLISH;
    const bool is_new = publishes && one.previous_hash().empty();
    const bool replaces =
        !one.previous_version().empty() && one.previous_version() != one.version();
    std::string change = publishes ? CompatibilitySpan(one).text() : "its job";
    if (one.compatibility() == v1::COMPATIBILITY_BREAKING) change = "**breaking**";
    add(one.dataset(), (replaces ? Code(one.previous_version()) + " → " : "") + Code(one.version()),
        is_new ? "new" : change, one.syncs_again() ? "syncs again" : "");
  }
  for (const v1::ProjectLeftover& one : plan.leftovers()) {
    if (!one.has_step()) continue;
    add(one.dataset(), Code(LeftoverName(one)), "retired",
        one.deleted_tables().empty() ? "" : "**deleted**");
  }
  if (left_out > 0) lines.push_back({absl::StrCat("| and ", left_out, " more | | | |")});
  return bytes == 0 ? Lines() : lines;
}

std::string Verdict(const v1::ProjectPlan& plan) {
  if (plan.has_errors()) {
    return absl::StrCat("**The project has ", ErrorCount(plan), ".**");
  }
  if (plan.has_changes()) {
    return absl::StrCat(StepCounts(plan), ". Fingerprint: ", Code(plan.fingerprint()));
  }
  return plan.has_drift() ? "**Readers do not get what the project says, and no step mends that.**"
                          : "No changes.";
}

}  // namespace

Lines PlanMarkdown(const v1::ProjectPlan& plan) {
  Lines lines = {
      {absl::StrCat("### Plan", plan.namespace_().empty() ? "" : " of ", Code(plan.namespace_()),
                    plan.controller().empty() ? "" : " for ", Code(plan.controller()))},
      {},
      {Verdict(plan)}};
  Lines findings;
  for (const v1::ProjectFinding& finding : plan.findings())
    findings.push_back(FindingLine(finding));
  if (!findings.empty()) Append(lines, CodeBlock(findings, "text"));
  Append(lines, ChangeTable(plan));
  if (plan.datasets().empty()) return lines;
  v1::ProjectPlan rest = plan;
  rest.clear_findings();
  Append(lines, {{}, {"<details><summary>The whole plan</summary>"}});
  Append(lines, CodeBlock(PlanView(rest), "diff"));
  Append(lines, {{}, {"</details>"}});
  return lines;
}

}  // namespace ampgw::cli
