// Structured logs, on standard error.
#pragma once

#include <initializer_list>
#include <string>

#include "absl/strings/string_view.h"
#include "absl/time/time.h"

namespace ampgw::telemetry {

enum class Level { kDebug, kInfo, kWarning, kError };

enum class Format { kText, kJson };

struct LogOptions {
  Level level = Level::kInfo;
  Format format = Format::kText;
};

struct Field {
  absl::string_view key;
  absl::string_view value;
};

// Writes one line. The message and values may be anyone's text: they are escaped. Never pass a
// credential. The message `audit` is written whatever the configured level. Any thread may log.
void Log(Level level, absl::string_view message, std::initializer_list<Field> fields = {});

void ConfigureLog(LogOptions options);

// What Log writes: printable ASCII and a final newline.
std::string LogLine(Format format, absl::Time time, Level level, absl::string_view message,
                    std::initializer_list<Field> fields);

}  // namespace ampgw::telemetry
