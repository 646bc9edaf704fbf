#include "server/app/token_files.h"

#include <algorithm>
#include <filesystem>
#include <system_error>
#include <utility>
#include <vector>

#include "server/app/values.h"
#include "server/telemetry/log.h"

namespace ampgw::app {
namespace {

// Part of a token looks like a token. The sign of a writer that stopped is a last line that has no
// line end, in a file that had one, and is shorter than every token was. `before` is valid.
bool IsCutShort(const std::string& before, const std::string& now) {
  const absl::StatusOr<std::vector<std::string>> tokens = ParseTokens(now);
  if (!tokens.ok() || now.ends_with('\n')) return false;
  const std::vector<std::string> old = *ParseTokens(before);
  const std::string& last = tokens->back();
  if (std::count(old.begin(), old.end(), last) > 0) return false;
  return before.starts_with(now) ||
         (before.ends_with('\n') &&
          std::all_of(old.begin(), old.end(),
                      [&](const std::string& token) { return last.size() < token.size(); }));
}

absl::StatusOr<Config> WithReading(const Config& running, const Sources& sources,
                                   const std::string& path,
                                   const absl::StatusOr<std::string>& content) {
  if (!content.ok()) return content.status();
  if (IsCutShort(running.token_files.at(path), *content)) {
    return absl::InvalidArgumentError("looks half written; end its last line, or send SIGHUP");
  }
  return WithTokenFile(running, sources, path, *content);
}

}  // namespace

TokenReadings ReadTokenFiles(const std::map<std::string, std::string>& files) {
  TokenReadings readings;
  for (const auto& [path, content] : files) {
    std::error_code missing;
    if (!std::filesystem::is_other(path, missing)) readings.emplace(path, ReadSmallFile(path));
  }
  return readings;
}

std::optional<Config> TokenFiles::Update(const Config& running, const Sources& sources,
                                         TokenReadings readings) {
  using telemetry::Level;
  std::optional<Config> changed;
  for (const auto& [path, content] : readings) {
    const Config& current = changed.has_value() ? *changed : running;
    const auto in_force = current.token_files.find(path);
    if (in_force == current.token_files.end() || (content.ok() && *content == in_force->second)) {
      reported_.erase(path);
      continue;
    }
    if (previous_[path] != content) continue;
    absl::StatusOr<Config> next = WithReading(current, sources, path, content);
    if (next.ok()) {
      changed = *std::move(next);
      telemetry::Log(Level::kInfo, "token file reloaded", {{"path", path}});
    } else if (std::exchange(reported_[path], content) != content) {
      telemetry::Log(Level::kWarning, "token file refused; its old value stays in force",
                     {{"path", path}, {"cause", next.status().message()}});
    }
  }
  previous_ = std::move(readings);
  return changed;
}

}  // namespace ampgw::app
