// Structured logs, on standard error.
#pragma once

#include <cstddef>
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
// credential. Any thread may log, and none waits for the log's reader: a line that finds no room is
// dropped and counted.
void Log(Level level, absl::string_view message, std::initializer_list<Field> fields = {});

// Whether a write may go ahead: false while its audit line could not be queued.
bool CanAudit();
// Writes the line `audit`, whatever the configured level. That of a write which CanAudit `admitted`
// is never dropped. That of one which was refused may be, since those have no limit.
void LogAudit(bool admitted, std::initializer_list<Field> fields);

struct DroppedLines {
  size_t audit = 0;
  size_t other = 0;
};
DroppedLines DroppedLogLines();

// Before the program ends: gives the log's reader up to a second to take what is queued.
void FlushLog();

void ConfigureLog(LogOptions options);

// What Log writes: printable ASCII and a final newline.
std::string LogLine(Format format, absl::Time time, Level level, absl::string_view message,
                    std::initializer_list<Field> fields);

}  // namespace ampgw::telemetry
