#include "server/telemetry/log.h"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstdio>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"

namespace ampgw::telemetry {
namespace {

std::atomic<Level> least_level = Level::kInfo;
std::atomic<Format> log_format = Format::kText;

// Takes one character from `text`. A byte that does not start valid UTF-8 gives U+FFFD.
uint32_t TakeCodePoint(absl::string_view& text) {
  constexpr uint32_t kReplacement = 0xFFFD;
  constexpr uint32_t kSmallest[] = {0, 0x80, 0x800, 0x10000};
  const auto lead = static_cast<uint8_t>(text.front());
  text.remove_prefix(1);
  if (lead < 0x80) return lead;
  const size_t more = lead >= 0xF0 ? 3 : lead >= 0xE0 ? 2 : 1;
  if (lead < 0xC0 || lead > 0xF4 || text.size() < more) return kReplacement;
  uint32_t point = lead & (0x3FU >> more);
  for (const char byte : text.substr(0, more)) {
    if ((byte & 0xC0) != 0x80) return kReplacement;
    point = point << 6 | (byte & 0x3F);
  }
  if (point < kSmallest[more] || point > 0x10FFFF || (point >> 11) == 0x1B) return kReplacement;
  text.remove_prefix(more);
  return point;
}

// JSON's escapes, for everything but printable ASCII: no terminal or log shipper acts on the
// result.
std::string Escaped(absl::string_view text, bool escape_quotes) {
  std::string out;
  while (!text.empty()) {
    const uint32_t point = TakeCodePoint(text);
    if (point == '\\' || (point == '"' && escape_quotes)) out += '\\';
    if (point >= ' ' && point <= '~') {
      out += static_cast<char>(point);
    } else if (point == '\n') {
      out += "\\n";
    } else if (point < 0x10000) {
      absl::StrAppendFormat(&out, "\\u%04x", point);
    } else {
      absl::StrAppendFormat(&out, "\\u%04x\\u%04x", 0xD7C0 + (point >> 10),
                            0xDC00 + (point & 0x3FF));
    }
  }
  return out;
}

std::string InQuotes(absl::string_view text) {
  return absl::StrCat("\"", Escaped(text, true), "\"");
}

std::string QuotedIfNeeded(absl::string_view text) {
  const bool bare = !text.empty() && std::all_of(text.begin(), text.end(), [](char c) {
    return absl::ascii_isgraph(c) && c != '"' && c != '=' && c != '\\';
  });
  return bare ? std::string(text) : InQuotes(text);
}

}  // namespace

std::string LogLine(Format format, absl::Time time, Level level, absl::string_view message,
                    std::initializer_list<Field> fields) {
  constexpr absl::string_view kLevels[] = {"debug", "info", "warning", "error"};
  const absl::string_view level_name = kLevels[static_cast<int>(level)];
  const std::string stamp = absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", time, absl::UTCTimeZone());
  if (format == Format::kText) {
    std::string line = absl::StrCat(stamp, " ", level_name, " ", Escaped(message, false));
    for (const Field& field : fields) {
      absl::StrAppend(&line, " ", field.key, "=", QuotedIfNeeded(field.value));
    }
    return line + "\n";
  }
  std::string line = absl::StrCat(R"({"time":")", stamp, R"(","level":")", level_name,
                                  R"(","message":)", InQuotes(message));
  for (const Field& field : fields) {
    absl::StrAppend(&line, ",", InQuotes(field.key), ":", InQuotes(field.value));
  }
  return line + "}\n";
}

void Log(Level level, absl::string_view message, std::initializer_list<Field> fields) {
  if (level < least_level && message != "audit") return;
  const std::string line = LogLine(log_format, absl::Now(), level, message, fields);
  // One call, so that the lines of two threads do not mix.
  std::fwrite(line.data(), 1, line.size(), stderr);
}

void ConfigureLog(LogOptions options) {
  least_level = options.level;
  log_format = options.format;
}

}  // namespace ampgw::telemetry
