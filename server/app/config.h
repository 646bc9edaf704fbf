// The configuration: a TOML file, and flags that override it. docs/configuration.md lists the keys.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "server/rpc/options.h"
#include "server/services/gateway.h"
#include "server/telemetry/log.h"

namespace ampgw::app {

struct Config {
  rpc::ListenerOptions listener;
  rpc::Policy policy;
  services::Options core;
  telemetry::LogOptions log;
  std::optional<http::Address> metrics_listen;
  // Whether the file has `anonymous_role`, so that the role is no default.
  bool names_anonymous_role = false;
  // After SIGTERM: how long calls are still taken while health says NOT_SERVING.
  absl::Duration drain_delay = absl::ZeroDuration();
  // From SIGTERM to the exit. Longer than `drain_delay`.
  absl::Duration shutdown_grace = absl::Seconds(10);
  // The longest that a changed token file takes to come into force.
  absl::Duration reload_interval = absl::Seconds(5);
  // What was ignored, and why. They hold no secret.
  std::vector<std::string> warnings;

  // What this was made from: the file's text, and each token file's by its path.
  std::string text;
  std::map<std::string, std::string> token_files;
};

// A flag that sets `[table] key`.
struct Override {
  std::string flag;
  std::string table;
  std::string key;
  std::variant<std::string, bool> value;
};

struct Sources {
  // Empty: there is no file.
  std::string file;
  std::vector<Override> overrides = {};
  // Each is `name=url`. A name's URLs replace those that the file gives it.
  std::vector<std::string> controllers = {};
};

// Reads the file, and the tokens and certificates that it names. An error has a line for each
// mistake, and holds no secret. It blocks, and touches no shared state.
absl::StatusOr<Config> LoadConfig(const Sources& sources);
// The same, with `text` as the file's content.
absl::StatusOr<Config> ParseConfig(const std::string& text, const Sources& sources);
// What `running` becomes if its token file at `path` holds `content`. It reads no file.
absl::StatusOr<Config> WithTokenFile(const Config& running, const Sources& sources,
                                     const std::string& path, const std::string& content);

// An error that names the keys, if going from `running` to `next` needs a restart, or would let
// anonymous calls do more without the file saying so.
absl::Status CheckReloadable(const Config& running, const Config& next);

}  // namespace ampgw::app
