#include "client/cli/views/health_view.h"

#include <algorithm>
#include <map>
#include <set>

#include "absl/strings/str_cat.h"
#include "advice/commands.h"
#include "client/cli/views/message_view.h"
#include "client/cli/views/progress_view.h"

namespace ampgw::cli {
namespace {

using ManifestKey = std::pair<std::string, std::string>;
// The highest block of any dataset that reads the manifest, by controller and hash.
using ReadersBlocks = std::map<ManifestKey, uint64_t>;

Span HealthSpan(const v1::DatasetHealth& row) {
  const v1::Health health = row.health();
  const bool well =
      health == v1::HEALTH_OK || health == v1::HEALTH_COMPLETE || health == v1::HEALTH_SYNCING;
  return {EnumWords(*v1::Health_descriptor(), health), row.trouble() ? Style::kBad
                                                       : well        ? Style::kPlain
                                                                     : Style::kWarning};
}

ReadersBlocks BlocksOfReaders(const v1::ListDatasetHealthResponse& response) {
  ReadersBlocks blocks;
  for (const v1::DatasetHealth& row : response.datasets()) {
    for (const std::string& source : row.sources()) {
      uint64_t& highest = blocks[{row.controller(), source.substr(source.rfind('@') + 1)}];
      highest = std::max(highest, SlowestBlock(row.progress()).value_or(0));
    }
  }
  return blocks;
}

// A figure also looks wrong if a dataset that reads it shows a later block.
std::string BlockWithAge(const v1::DatasetHealth& row, const ReadersBlocks& readers) {
  if (!row.has_progress()) return "";
  const std::optional<uint64_t> block = SlowestBlock(row.progress());
  const std::string text = block ? FormatCount(*block) : "-";
  const auto reader = readers.find({row.controller(), row.manifest_hash()});
  const bool overtaken = reader != readers.end() && reader->second > block.value_or(0);
  const int64_t age = row.progress_age().seconds();
  return text + (overtaken ? AgeSuffix(row.progress(), age, 1) : AgeSuffix(row.progress(), age));
}

Lines HealthTable(const HealthRows& rows, const std::string& version_title,
                  const ReadersBlocks& readers) {
  Lines cells;
  for (const v1::DatasetHealth* row : rows) {
    const bool has_job = row->has_job();
    const double fraction = row->progress().fraction();
    const bool has_bar = row->progress().has_fraction() && fraction < 1;
    cells.push_back(
        {row->dataset(),
         row->versions().empty() ? "@" + ShortHash(row->manifest_hash()) : row->versions(0),
         HealthSpan(*row), has_job ? FormatJob(row->job()) : row->controller() + "/-",
         StatusSpan(row->job().status_text()), BlockWithAge(*row, readers),
         absl::StrCat(has_bar ? FormatPercent(fraction) + ", " : "", row->message())});
  }
  return TitledTable({"DATASET", version_title, "HEALTH", "JOB", "STATUS", "BLOCK", "DETAIL"},
                     cells);
}

}  // namespace

std::string SentenceFor(const v1::Action& action) {
  switch (action.kind()) {
    case v1::ACTION_KIND_START_WORKER:
      return absl::StrCat("Start a worker for ", action.controller(), ": none is live.");
    case v1::ACTION_KIND_CHECK_PROVIDER:
      return absl::StrCat("Check that the provider of ", action.network(), " on ",
                          action.controller(), " answers, and that the chain grows.");
    default:
      return "The gateway has advice that this ampgw does not know: upgrade it.";
  }
}

HealthRows RootsFirst(const v1::ListDatasetHealthResponse& response) {
  HealthRows rows(response.datasets().pointer_begin(), response.datasets().pointer_end());
  std::stable_sort(rows.begin(), rows.end(), [](const auto* left, const auto* right) {
    return left->depth() < right->depth();
  });
  return rows;
}

bool NeedsAdvice(const v1::DatasetHealth& row) {
  return row.trouble() || (row.in_use() && row.health() == v1::HEALTH_UNKNOWN);
}

std::string NameOf(const v1::DatasetHealth& row) {
  return absl::StrCat(row.dataset(), "@",
                      row.versions().empty() ? ShortHash(row.manifest_hash()) : row.versions(0));
}

Line HealthSentence(const v1::DatasetHealth& row) {
  return {NameOf(row) + ": ", HealthSpan(row), absl::StrCat(" (", row.message(), ")")};
}

Lines AdviceLines(const HealthRows& rows) {
  std::set<std::string> given;
  Lines lines;
  for (const v1::DatasetHealth* row : rows) {
    for (const v1::Action& action : row->actions()) {
      const std::string command = advice::CommandFor(action);
      const Span text = command.empty() ? Span(SentenceFor(action)) : Span(command, Style::kBold);
      if (given.insert(text.text()).second) lines.push_back({"  ", text});
    }
  }
  return lines;
}

Lines HealthView(const v1::ListDatasetHealthResponse& response) {
  HealthRows rows(response.datasets().pointer_begin(), response.datasets().pointer_end());
  const auto rank = [](const v1::DatasetHealth* row) {
    return row->trouble() ? row->depth() : UINT32_MAX;
  };
  std::stable_sort(rows.begin(), rows.end(),
                   [&](const auto* left, const auto* right) { return rank(left) < rank(right); });
  HealthRows latest;
  HealthRows others;
  HealthRows advised;
  for (const v1::DatasetHealth* row : rows) {
    (row->role() == v1::MANIFEST_ROLE_LATEST ? latest : others).push_back(row);
    if (NeedsAdvice(*row)) advised.push_back(row);
  }

  const ReadersBlocks readers = BlocksOfReaders(response);
  Lines lines = HealthTable(latest, "LATEST", readers);
  if (!others.empty()) {
    Append(lines, {{}, {"Other versions and rollouts:"}});
    Append(lines, HealthTable(others, "VERSION", readers));
  }
  const Lines advice = AdviceLines(advised);
  if (!advice.empty()) Append(lines, {{}, {"Next:"}});
  Append(lines, advice);
  return lines;
}

}  // namespace ampgw::cli
