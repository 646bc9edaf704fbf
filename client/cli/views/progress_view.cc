#include "client/cli/views/progress_view.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "client/cli/views/message_view.h"

namespace ampgw::cli {
namespace {

std::string BlockText(const v1::TableProgress& table) {
  if (table.has_current_block()) {
    return absl::StrCat("block ", FormatCount(table.current_block()),
                        table.rewound() ? " (rewound)" : "");
  }
  if (table.synced_ranges().empty() && table.has_watermark()) {
    return "up to " + FormatTime(table.watermark());
  }
  if (table.synced_ranges().empty()) return "no blocks yet";
  return absl::StrCat(table.synced_ranges_size(), " ranges");
}

std::string PercentText(const v1::TableProgress& table) {
  return table.has_fraction() ? FormatPercent(table.fraction()) : "";
}

std::string RateText(const v1::TableProgress& table) {
  if (!table.has_blocks_per_second() || table.fraction() >= 1) return "";
  const double rate = table.blocks_per_second();
  if (rate < 10) return absl::StrFormat("%.1f blocks/s", rate);
  return FormatCount(std::llround(rate)) + " blocks/s";
}

// Time left where there is an end, and otherwise the lag.
std::string TimeText(const v1::TableProgress& table) {
  if (table.fraction() >= 1) return "";
  if (table.has_time_left()) {
    const int64_t seconds = table.time_left().seconds() + (table.time_left().nanos() > 0 ? 1 : 0);
    return FormatSeconds(seconds) + " left";
  }
  const bool show_lag = table.has_lag() && !table.has_fraction();
  return show_lag ? FormatSeconds(table.lag().seconds()) + " behind" : "";
}

struct BarLayout {
  int bar_width;
  bool rate;
  bool block;
};

Lines LayOutBars(const v1::JobProgress& progress, const BarLayout& layout) {
  Lines rows;
  for (const v1::TableProgress& table : progress.tables()) {
    const bool has_bar = table.has_fraction();
    rows.push_back({table.name(),
                    {has_bar ? Bar(table.fraction(), layout.bar_width) : "", Style::kGood},
                    has_bar ? absl::StrFormat("%4s", PercentText(table)) : "",
                    layout.block || !has_bar ? BlockText(table) : "",
                    {layout.rate ? RateText(table) : "", Style::kDim},
                    TimeText(table)});
  }
  return AlignColumns(rows);
}

}  // namespace

std::string Bar(double fraction, int width) {
  const double filled = std::floor(fraction * width);
  std::string bar;
  for (int cell = 0; cell < width; ++cell) bar += cell < filled ? "█" : "░";
  return bar;
}

Lines ProgressBars(const v1::JobProgress& progress, int columns) {
  // The bar's width depends on the screen alone, so that it holds still while the numbers change.
  const int bar_width = std::clamp(columns - 64, std::min(10, columns / 4), 40);
  Lines lines;
  for (const BarLayout& layout :
       {BarLayout{bar_width, true, true}, BarLayout{bar_width, false, true},
        BarLayout{bar_width, false, false}}) {
    lines = LayOutBars(progress, layout);
    const auto fits = [&](const Line& line) { return Width(line) < columns; };
    if (std::all_of(lines.begin(), lines.end(), fits)) break;
  }
  return lines;
}

std::string ProgressSentence(const v1::TableProgress& table) {
  std::string sentence = absl::StrCat(table.name(), ": ", BlockText(table));
  for (const std::string& fact : {PercentText(table), RateText(table), TimeText(table)}) {
    if (!fact.empty()) absl::StrAppend(&sentence, ", ", fact);
  }
  return sentence;
}

std::optional<uint64_t> SlowestBlock(const v1::JobProgress& progress) {
  std::optional<uint64_t> block;
  for (const v1::TableProgress& table : progress.tables()) {
    if (!table.has_current_block()) return std::nullopt;
    block = std::min(block.value_or(UINT64_MAX), table.current_block());
  }
  return block;
}

std::string AgeSuffix(const v1::JobProgress& progress, int64_t seconds, int64_t old_seconds) {
  const v1::JobStatus status = progress.job_status();
  const bool settled = status == v1::JOB_STATUS_COMPLETED || status == v1::JOB_STATUS_STOPPED ||
                       status == v1::JOB_STATUS_FATAL || status == v1::JOB_STATUS_CANCELLED;
  return settled || seconds < old_seconds ? ""
                                          : absl::StrCat(" (", FormatSeconds(seconds), " ago)");
}

std::string PositionOf(const v1::TableProgress& table) {
  return FieldText(table, table.synced_ranges().empty() ? "watermark" : "synced_ranges");
}

Line EventLine(const std::string& job, const v1::JobEvent& event) {
  Line line = {{FormatTime(event.created_at()), Style::kDim},
               absl::StrCat("  ", job, "  "),
               StatusSpan(event.status_text())};
  if (event.has_error()) {
    line.emplace_back("  " + FormatError(event.error()));
  } else if (!event.node_id().empty()) {
    line.emplace_back(" on " + event.node_id(), Style::kDim);
  }
  return line;
}

v1::JobEvent StatusAsEvent(const v1::Job& job) {
  v1::JobEvent event;
  event.set_status_text(job.status_text());
  event.set_node_id(job.node_id());
  *event.mutable_created_at() = job.updated_at();
  if (job.has_error()) *event.mutable_error() = job.error();
  return event;
}

}  // namespace ampgw::cli
