#include "client/cli/views/format.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "absl/time/time.h"

namespace ampgw::cli {

std::string FormatCount(uint64_t count) {
  if (count < 1000) return absl::StrCat(count);
  return absl::StrFormat("%s,%03d", FormatCount(count / 1000), count % 1000);
}

std::string CountOf(int64_t count, const std::string& noun) {
  return absl::StrCat(count, " ", noun, count == 1 ? "" : "s");
}

std::string FormatBytes(int64_t bytes) {
  if (bytes < 1024) return absl::StrCat(bytes, " B");
  double value = static_cast<double>(bytes) / 1024;
  const char* unit = "KMGTPE";
  for (; value >= 1024; value /= 1024) ++unit;
  return absl::StrFormat("%.1f %ciB", value, *unit);
}

std::string FormatSeconds(int64_t seconds) {
  constexpr int64_t kMinute = 60;
  constexpr int64_t kHour = 60 * kMinute;
  constexpr int64_t kDay = 24 * kHour;
  if (seconds < kMinute) return absl::StrCat(seconds, "s");
  if (seconds < kHour) return absl::StrCat(seconds / kMinute, "m", seconds % kMinute, "s");
  if (seconds < kDay) return absl::StrCat(seconds / kHour, "h", seconds % kHour / kMinute, "m");
  return absl::StrCat(seconds / kDay, "d", seconds % kDay / kHour, "h");
}

std::string FormatTime(const google::protobuf::Timestamp& time) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", absl::FromUnixSeconds(time.seconds()),
                          absl::UTCTimeZone());
}

std::string FormatPercent(double fraction) {
  if (fraction >= 1) return "100%";
  // The nudge keeps 0.29, which is stored as 0.2899..., from reading 28%.
  const int percent = fraction > 0 ? static_cast<int>(fraction * 100 + 1e-9) : 0;
  return absl::StrCat(std::min(percent, 99), "%");
}

std::string FormatJob(const std::string& controller, int64_t id) {
  return absl::StrCat(controller, controller.empty() ? "" : "/", id);
}

std::string FormatJob(const v1::Job& job) { return FormatJob(job.controller(), job.id()); }

std::string ShortHash(const std::string& text) {
  constexpr size_t kHashDigits = 64;
  constexpr size_t kShownDigits = 12;
  const size_t start = text.rfind('@') + 1;
  return text.size() - start == kHashDigits ? text.substr(0, start + kShownDigits) : text;
}

std::string FormatError(const v1::JobError& error) {
  const bool both = !error.error_code().empty() && !error.summary().empty();
  return absl::StrCat(error.error_code(), both ? ": " : "", error.summary());
}

Span StatusSpan(const std::string& status) {
  if (status == "RUNNING" || status == "COMPLETED") return {status, Style::kGood};
  if (status == "FATAL") return {status, Style::kBad};
  return {status, status == "SCHEDULED" ? Style::kPlain : Style::kWarning};
}

std::string EnumName(const google::protobuf::EnumValueDescriptor& value) {
  const auto prefix = absl::StripSuffix(value.type()->value(0)->name(), "UNSPECIFIED");
  return std::string(absl::StripPrefix(value.name(), prefix));
}

std::string EnumWords(const google::protobuf::EnumDescriptor& type, int number) {
  const auto* value = type.FindValueByNumber(number);
  if (value == nullptr) return absl::StrCat(number);
  return absl::StrReplaceAll(absl::AsciiStrToLower(EnumName(*value)), {{"_", " "}});
}

Lines CommandLines(const google::protobuf::RepeatedPtrField<std::string>& commands) {
  Lines lines;
  lines.reserve(commands.size());
  for (const std::string& command : commands) lines.push_back({"  ", {command, Style::kBold}});
  return lines;
}

}  // namespace ampgw::cli
