#include "server/app/config.h"

#include <algorithm>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/app/config_tables.h"
#include "server/app/values.h"
#include "toml_depth/guard.h"

namespace ampgw::app {
namespace {

constexpr size_t kMostMistakesShown = 20;
constexpr absl::Duration kShortest = absl::Milliseconds(1);

// Where the file has something other than a table, reading it reports that.
toml::table* TableAt(toml::table* parent, const std::string& key) {
  return parent == nullptr ? nullptr : parent->emplace<toml::table>(key).first->second.as_table();
}

// Flags become part of the document, so that they are checked as its keys are.
void ApplyFlags(const Sources& sources, toml::table& root, Reading& reading) {
  for (const Override& flag : sources.overrides) {
    toml::table* table = TableAt(&root, flag.table);
    if (table == nullptr) continue;
    std::visit([&](const auto& value) { table->insert_or_assign(flag.key, value); }, flag.value);
    reading.flags[flag.table + "." + flag.key] = flag.flag;
  }
  std::map<std::string, toml::array> urls;
  for (const std::string& flag : sources.controllers) {
    const size_t equals = flag.find_first_of("=:");
    if (equals == std::string::npos || flag[equals] != '=') {
      reading.mistakes.emplace(0, "--controller must be NAME=URL, such as eu=http://host:1610");
    } else {
      urls[flag.substr(0, equals)].push_back(flag.substr(equals + 1));
    }
  }
  if (sources.file.empty() && urls.empty()) urls["default"].push_back("http://127.0.0.1:1610");
  for (auto& [name, list] : urls) {
    if (toml::table* table = TableAt(TableAt(&root, "controllers"), name)) {
      table->insert_or_assign("url", std::move(list));
    }
    const std::string shown = absl::CEscape(name);
    reading.flags["controllers." + shown + ".url"] = "the URL of --controller " + shown;
  }
}

// After the callers are known.
void ReadAnonymousAccess(Section& server, Config& config) {
  const bool no_callers = config.policy.callers.empty();
  bool allowed = no_callers && config.listener.address.IsLoopback();
  server.Bool("allow_anonymous", allowed);
  const std::optional<call::Role> role = ReadRole(server, "anonymous_role");
  config.names_anonymous_role = role.has_value();
  if (allowed) {
    config.policy.anonymous_role =
        role.value_or(no_callers ? call::Role::kAdmin : call::Role::kReader);
  } else if (no_callers && server.Has("allow_anonymous")) {
    server.Fail("allow_anonymous", "is false and there is no [callers.NAME], so nobody could call");
  } else if (no_callers) {
    server.Fail("listen",
                "is not a loopback address, so anyone on the network could use the controllers. "
                "Add [callers.NAME], or accept that with allow_anonymous (--allow-anonymous)");
  } else if (role.has_value()) {
    server.Fail("anonymous_role", "needs allow_anonymous = true");
  }
}

void ReadServer(Section& server, Config& config) {
  server.Text("listen", config.listener.address, http::ParseAddress);
  server.Text("metrics_listen", config.metrics_listen, http::ParseAddress);
  server.Bool("reflection", config.policy.reflection);
  server.Duration("keepalive_interval", config.listener.keepalive_interval, absl::Seconds(1));
  server.Duration("max_connection_age", config.listener.max_connection_age, absl::ZeroDuration());
  server.Duration("max_connection_age_grace", config.listener.max_connection_age_grace,
                  absl::Seconds(1));
  if (const absl::Duration age = config.listener.max_connection_age;
      age > absl::ZeroDuration() && age < absl::Seconds(1)) {
    server.Fail("max_connection_age", "must be at least 1s, or 0 for no limit");
  }
  server.Duration("reload_interval", config.reload_interval, absl::Milliseconds(100));
  server.Duration("drain_delay", config.drain_delay, absl::ZeroDuration());
  server.Duration("shutdown_grace", config.shutdown_grace, absl::Milliseconds(100));
  if (config.drain_delay >= config.shutdown_grace) {
    server.Fail("drain_delay", "must be less than shutdown_grace, which is " +
                                   absl::FormatDuration(config.shutdown_grace));
  }
  ReadAnonymousAccess(server, config);
}

void ReadLimits(Section& limits, Config& config) {
  limits.Size("max_request_bytes", config.listener.max_request_bytes, "1KiB", "1GiB");
  limits.Size("max_buffer_bytes", config.listener.max_buffer_bytes, "16MiB", "1024GiB");
  limits.Count("max_calls", config.policy.max_calls, 1, 10'000'000);
  limits.Count("max_streams", config.policy.max_streams, 1, 10'000'000);
  limits.Duration("slow_client_timeout", config.policy.slow_client_timeout,
                  absl::Milliseconds(100));
}

void ReadLog(Section& log, telemetry::LogOptions& options) {
  if (const auto level = log.Choice("level", {"debug", "info", "warning", "error"})) {
    options.level = static_cast<telemetry::Level>(*level);
  }
  if (const auto format = log.Choice("format", {"text", "json"})) {
    options.format = static_cast<telemetry::Format>(*format);
  }
}

void ReadCache(Section& cache, cache::Options& options) {
  cache.Size("max_bytes", options.max_bytes, "0", "1024GiB");
  cache.Duration("ttl", options.ttl, absl::ZeroDuration());
  cache.Duration("not_found_ttl", options.not_found_ttl, absl::ZeroDuration());
  cache.Duration("max_stale", options.max_stale, absl::ZeroDuration());
}

void ReadWatch(Section& watch, watch::Options& options) {
  watch.Duration("poll_interval", options.poll_interval, kShortest);
  watch.Duration("progress_interval", options.progress_interval, kShortest);
  watch.Share("progress_share", options.progress_share);
  watch.Duration("heartbeat_interval", options.heartbeat_interval, kShortest);
  watch.Duration("resume_grace", options.resume_grace, kShortest);
  watch.Duration("deletion_grace", options.deletion_grace, kShortest);
  watch.Duration("outage_after", options.outage_after, kShortest);
  watch.Size("max_backlog_bytes", options.max_backlog_bytes, "1KiB", "1024GiB");
}

void ReadFleetMetrics(Section& section, monitor::Options& options) {
  section.Bool("enabled", options.enabled);
  section.Duration("interval", options.interval, absl::Milliseconds(100));
  section.Duration("max_lag", options.max_lag, absl::Seconds(1));
  section.Count("max_series", options.max_series, 1, 10'000'000);
}

void ReadRoot(Section& root, Config& config) {
  config.core.controllers = ReadControllers(root);
  for (const controller::ControllerOptions& controller : config.core.controllers) {
    config.policy.controllers.push_back(controller.name);
  }
  // This also keeps a reload from taking a file that is half written.
  if (config.core.controllers.empty()) {
    root.Fail("controllers", "has no entry: add a table [controllers.NAME] with a url");
  }
  config.policy.issuers = ReadIssuers(root);
  config.policy.callers = ReadCallers(root, config.policy);
  // Otherwise every token would be ignored, and its sender taken for anonymous.
  if (!config.policy.issuers.empty() && config.policy.callers.empty()) {
    root.Fail("issuers", "is of no use without a [callers.NAME] that has an issuer and claims");
  }
  bool client_ca = false;
  root.Table("tls", [&](Section& tls) {
    config.listener.tls = ReadTls(tls);
    client_ca = tls.Has("client_ca_file");
  });
  const auto by_certificate = [](const auto& known) { return !known.certificate_names.empty(); };
  if (!client_ca &&
      std::any_of(config.policy.callers.begin(), config.policy.callers.end(), by_certificate)) {
    root.Fail("callers", "has a certificate, which needs client_ca_file in [tls]");
  }
  root.Table("server", [&](Section& section) { ReadServer(section, config); });
  root.Table("limits", [&](Section& section) { ReadLimits(section, config); });
  root.Table("log", [&](Section& section) { ReadLog(section, config.log); });
  root.Table("cache", [&](Section& section) { ReadCache(section, config.core.cache); });
  root.Table("guards", [&](Section& section) {
    section.Bool("protect_readers", config.core.guards.protect_readers);
    section.Duration("query_grace", config.core.guards.query_grace, absl::ZeroDuration());
  });
  root.Table("watch", [&](Section& section) { ReadWatch(section, config.core.watch); });
  root.Table("fleet_metrics",
             [&](Section& section) { ReadFleetMetrics(section, config.core.fleet_metrics); });
  root.Table("tracing", [&](Section& section) {
    config.core.tracing = ReadTracing(section, config.warnings);
  });
}

absl::Status Report(const Reading& reading) {
  std::vector<std::string> lines;
  for (const auto& [line, mistake] : reading.mistakes) {
    if (lines.size() < kMostMistakesShown) lines.push_back(mistake);
  }
  if (const size_t more = reading.mistakes.size() - lines.size()) {
    lines.push_back(absl::StrCat("and ", more, " more"));
  }
  return absl::InvalidArgumentError(absl::StrJoin(lines, "\n"));
}

absl::StatusOr<Config> ReadDocument(const std::string& text, const Sources& sources,
                                    Reading reading) {
  if (toml_depth::MayNestTooDeeply(text)) {
    return absl::InvalidArgumentError(
        absl::StrCat(sources.file,
                     ": its lines have too many dots, and each may nest a table: shorten the "
                     "keys, or give each item of a long list a line"));
  }
  toml::table root;
  try {
    root = toml::parse(text);
  } catch (const toml::parse_error& error) {
    // toml++ escapes what it quotes.
    return absl::InvalidArgumentError(absl::StrCat(sources.file, ":", error.source().begin.line,
                                                   ": not valid TOML: ", error.what()));
  }
  reading.file = sources.file;
  // Their defaults depend on other tables or on the environment, so they are read even when absent.
  TableAt(&root, "server");
  TableAt(&root, "tracing");
  ApplyFlags(sources, root, reading);
  Config config;
  Section::Read(reading, root, [&](Section& section) { ReadRoot(section, config); });
  if (!reading.mistakes.empty()) return Report(reading);
  config.text = text;
  config.token_files = std::move(reading.token_files);
  return config;
}

// The defaults depend on what the file lacks, so taking something out of it can raise them.
absl::Status CheckAnonymousAccess(const Config& running, const Config& next) {
  const std::optional<call::Role> was = running.policy.anonymous_role;
  const std::optional<call::Role> now = next.policy.anonymous_role;
  // Only a new `allow_anonymous = true` beside callers does this.
  const bool newly_allowed = !was.has_value() && now == call::Role::kReader;
  if (now <= was || next.names_anonymous_role || newly_allowed) return absl::OkStatus();
  const absl::string_view role = call::RoleName(*now);
  return absl::FailedPreconditionError(
      absl::StrCat("calls without a credential would gain the role ", role,
                   next.policy.callers.empty() ? ", since there is no [callers.NAME]" : "",
                   ". The old file stays in force, with all of its callers. To admit nobody else, "
                   "keep a caller; or set anonymous_role in [server] to the role that you mean"));
}

}  // namespace

absl::StatusOr<Config> ParseConfig(const std::string& text, const Sources& sources) {
  return ReadDocument(text, sources, {});
}

absl::StatusOr<Config> WithTokenFile(const Config& running, const Sources& sources,
                                     const std::string& path, const std::string& content) {
  Reading reading;
  reading.token_files = running.token_files;
  reading.token_files[path] = content;
  reading.check_key_files = false;
  return ReadDocument(running.text, sources, std::move(reading));
}

absl::StatusOr<Config> LoadConfig(const Sources& sources) {
  if (sources.file.empty()) return ParseConfig("", sources);
  const absl::StatusOr<std::string> text = ReadSmallFile(sources.file);
  if (text.ok()) return ParseConfig(*text, sources);
  return absl::InvalidArgumentError(absl::StrCat(sources.file, " ", text.status().message()));
}

absl::Status CheckReloadable(const Config& running, const Config& next) {
  const rpc::ListenerOptions& was = running.listener;
  const rpc::ListenerOptions& now = next.listener;
  const std::pair<const char*, bool> fixed[] = {
      {"server.listen", was.address == now.address},
      {"server.metrics_listen", running.metrics_listen == next.metrics_listen},
      {"server.keepalive_interval", was.keepalive_interval == now.keepalive_interval},
      {"server.max_connection_age", was.max_connection_age == now.max_connection_age},
      {"server.max_connection_age_grace",
       was.max_connection_age_grace == now.max_connection_age_grace},
      {"limits.max_request_bytes", was.max_request_bytes == now.max_request_bytes},
      {"limits.max_buffer_bytes", was.max_buffer_bytes == now.max_buffer_bytes},
      {"[tls]", was.tls == now.tls}};
  std::vector<std::string> changed;
  for (const auto& [key, same] : fixed) {
    if (!same) changed.emplace_back(key);
  }
  if (changed.empty()) return CheckAnonymousAccess(running, next);
  return absl::FailedPreconditionError("only a restart can change " + absl::StrJoin(changed, ", "));
}

}  // namespace ampgw::app
