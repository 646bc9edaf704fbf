#include "client/cli/global_options.h"

#include <cstdlib>
#include <filesystem>
#include <system_error>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "client/cli/request_builder.h"

namespace ampgw::cli {

absl::Status About(const std::string& argument, const absl::Status& status) {
  return {status.code(), absl::StrCat(argument, ": ", status.message())};
}

absl::StatusOr<amp::gateway::ConnectOptions> ToConnectOptions(const GlobalOptions& given,
                                                              std::istream& in) {
  absl::Status status;
  const auto read = [&](const char* flag, const std::string& path) {
    if (path.empty()) return std::string();
    const auto text = ReadTextFile(path, in);
    status.Update(About(flag, text.status()));
    return text.value_or("");
  };
  amp::gateway::ConnectOptions options;
  options.address = given.gateway;
  options.allow_plaintext_tokens = given.allow_plaintext_tokens;
  if (given.tls ||
      !(given.ca_file + given.cert_file + given.key_file + given.server_name).empty()) {
    options.tls = {read("--ca-file", given.ca_file), read("--cert-file", given.cert_file),
                   read("--key-file", given.key_file), given.server_name};
  }
  // The library reads a file again for each call. A pipe or standard input is read once, here.
  const auto can_reread = [](const std::string& path) {
    std::error_code missing;
    return path != "-" && std::filesystem::is_regular_file(path, missing);
  };
  if (given.token_file.empty()) {
    options.token = static_cast<std::string>(absl::NullSafeStringView(std::getenv("AMPGW_TOKEN")));
  } else if (can_reread(given.token_file)) {
    options.token_file = given.token_file;
  } else {
    options.token = read("--token-file", given.token_file);
  }
  for (const std::string& entry : given.amp_token_files) {
    const std::pair<std::string, std::string> pair = absl::StrSplit(entry, absl::MaxSplits('=', 1));
    if (pair.second.empty()) {
      return absl::InvalidArgumentError("--amp-token-file: expected CONTROLLER=FILE");
    }
    if (can_reread(pair.second)) {
      options.amp_token_files[pair.first] = pair.second;
    } else {
      options.amp_tokens[pair.first] = read("--amp-token-file", pair.second);
    }
  }
  if (!given.heartbeat_timeout.empty()) {
    const auto timeout = ParseDuration(given.heartbeat_timeout);
    if (!timeout.ok()) return About("--heartbeat-timeout", timeout.status());
    options.heartbeat_timeout = *timeout;
  }
  if (!status.ok()) return status;
  return options;
}

absl::StatusOr<amp::gateway::CallOptions> ToCallOptions(const GlobalOptions& given) {
  amp::gateway::CallOptions options;
  options.no_cache = given.no_cache;
  options.allow_partial = given.allow_partial;
  if (!given.timeout.empty()) {
    const auto timeout = ParseDuration(given.timeout);
    if (!timeout.ok()) return About("--timeout", timeout.status());
    options.timeout = *timeout == absl::ZeroDuration() ? absl::InfiniteDuration() : *timeout;
  }
  return options;
}

}  // namespace ampgw::cli
