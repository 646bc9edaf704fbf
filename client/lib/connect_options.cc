#include "client/lib/connect_options.h"

#include <arpa/inet.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <system_error>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "amp/gateway/errors.h"
#include "client/lib/error_details.h"

namespace amp::gateway::internal {
namespace {

bool FitsMetadataKey(absl::string_view name) {
  return !name.empty() && std::all_of(name.begin(), name.end(), [](char c) {
    return absl::ascii_isalnum(c) || c == '-' || c == '_' || c == '.';
  });
}

absl::Status CheckTls(const TlsOptions& tls) {
  if (tls.certificate_pem.empty() != tls.private_key_pem.empty()) {
    return absl::InvalidArgumentError("a client certificate and its key must be given together");
  }
  for (const auto& [pem, what] : {std::pair{&tls.ca_pem, "the certificate authority"},
                                  std::pair{&tls.certificate_pem, "the client certificate"},
                                  std::pair{&tls.private_key_pem, "the client key"}}) {
    if (!pem->empty() && !absl::StrContains(*pem, "-----BEGIN ")) {
      return absl::InvalidArgumentError(absl::StrCat(what, " is not PEM text"));
    }
  }
  return absl::OkStatus();
}

std::string AmpTokenKey(const std::string& controller) {
  return absl::StrCat("amp-token-", absl::AsciiStrToLower(controller));
}

constexpr char kAuthorization[] = "authorization";

std::string MetadataValue(const std::string& key, const std::string& token) {
  return key == kAuthorization ? "Bearer " + token : token;
}

// By metadata key.
std::map<std::string, std::string> TokenFiles(const ConnectOptions& options) {
  std::map<std::string, std::string> files;
  if (!options.token_file.empty()) files[kAuthorization] = options.token_file;
  for (const auto& [controller, path] : options.amp_token_files)
    files[AmpTokenKey(controller)] = path;
  return files;
}

absl::StatusOr<std::string> ReadToken(const std::string& path) {
  constexpr std::streamsize kMaxBytes = 64 << 10;
  const std::string what = absl::StrCat("the token file ", path);
  std::ifstream file(path, std::ios::binary);
  std::string text(kMaxBytes, '\0');
  file.read(text.data(), kMaxBytes);
  if (!file.eof()) {
    return absl::InvalidArgumentError(
        absl::StrCat("cannot read ", what, ": ",
                     file ? "it is too large" : std::generic_category().message(errno)));
  }
  text.resize(file.gcount());
  return CleanToken(text, what);
}

std::string MaxAge(absl::Duration age) {
  return absl::StrFormat("max-age=%.3f",
                         absl::ToDoubleSeconds(absl::Floor(age, absl::Milliseconds(1))));
}

// No error repeats a value, or a key that may be a whole header.
absl::Status AddUsersMetadata(const Metadata& given, Metadata& metadata) {
  for (const auto& [spelled, value] : given) {
    if (!FitsMetadataKey(spelled)) {
      return absl::InvalidArgumentError(
          "a metadata key must be a name of letters, digits, '-', '_' and '.'");
    }
    const std::string key = absl::AsciiStrToLower(spelled);
    if (key == kAuthorization || absl::StartsWith(key, AmpTokenKey("")) ||
        absl::StartsWith(key, "grpc-")) {
      return absl::InvalidArgumentError(absl::StrCat(
          "the metadata key ", key, " is reserved: tokens and timeouts have options of their own"));
    }
    if (!absl::EndsWith(key, "-bin") &&
        !std::all_of(value.begin(), value.end(), absl::ascii_isprint)) {
      return absl::InvalidArgumentError(
          absl::StrCat("the metadata ", key, " must be printable ASCII"));
    }
    metadata[key] = value;
  }
  return absl::OkStatus();
}

absl::StatusOr<Metadata> TokenMetadata(const ConnectOptions& options) {
  Metadata metadata;
  absl::Status status;
  const auto add = [&](const std::string& key, const absl::StatusOr<std::string>& token) {
    status.Update(token.status());
    if (!metadata.emplace(key, MetadataValue(key, token.value_or(""))).second) {
      status.Update(
          absl::InvalidArgumentError(absl::StrCat("two tokens are given for `", key, "`")));
    }
  };
  for (const auto* by_controller : {&options.amp_tokens, &options.amp_token_files}) {
    for (const auto& entry : *by_controller) {
      if (FitsMetadataKey(entry.first)) continue;
      return absl::InvalidArgumentError(
          "an Amp token's controller must be a name of letters, digits, '-', '_' and '.'");
    }
  }
  if (!options.token.empty()) add(kAuthorization, CleanToken(options.token, "the token"));
  for (const auto& [controller, text] : options.amp_tokens) {
    add(AmpTokenKey(controller),
        CleanToken(text, absl::StrCat("the Amp token for \"", controller, "\"")));
  }
  for (const auto& [key, path] : TokenFiles(options)) add(key, ReadToken(path));
  // Each call fills it in.
  if (options.token_provider) add(kAuthorization, "");
  if (!status.ok()) return status;
  return metadata;
}

}  // namespace

bool IsOnThisMachine(absl::string_view address) {
  if (absl::StartsWith(address, "unix:")) return true;
  const std::string host(address.substr(0, address.rfind(':')));
  in_addr ip{};
  if (inet_pton(AF_INET, host.c_str(), &ip) == 1) return ntohl(ip.s_addr) >> 24 == IN_LOOPBACKNET;
  return host == "localhost" || host == "[::1]";
}

absl::StatusOr<std::string> CleanToken(absl::string_view token, absl::string_view what) {
  token = absl::StripAsciiWhitespace(absl::StripPrefix(token, "\xEF\xBB\xBF"));
  if (token.empty()) return absl::InvalidArgumentError(absl::StrCat(what, " is empty"));
  if (!std::all_of(token.begin(), token.end(), absl::ascii_isgraph)) {
    return absl::InvalidArgumentError(
        absl::StrCat(what, " must be one word of printable ASCII, without \"Bearer\""));
  }
  return static_cast<std::string>(token);
}

CallMetadata::CallMetadata(const ConnectOptions& options, Metadata first)
    : provider_(options.token_provider), last_(std::move(first)) {
  for (const auto& [key, path] : TokenFiles(options)) {
    std::error_code ignored;
    if (std::filesystem::is_regular_file(path, ignored))
      files_[key] = std::filesystem::absolute(path, ignored);
  }
}

absl::StatusOr<Metadata> CallMetadata::For(const CallOptions& options) {
  std::unique_lock lock(mutex_);
  for (const auto& [key, path] : files_) {
    if (const auto token = ReadToken(path); token.ok()) last_[key] = MetadataValue(key, *token);
  }
  Metadata metadata = last_;
  const std::optional<Stopwatch> last_change = last_change_;
  lock.unlock();

  if (auto status = AddUsersMetadata(options.metadata, metadata); !status.ok()) return status;
  if (provider_) {
    auto token = provider_();
    if (token.ok()) token = CleanToken(*token, "the token");
    if (!token.ok()) {
      return ClientError(absl::StatusCode::kUnauthenticated, kTokenUnavailable,
                         absl::StrCat("token_provider gave no token: ", token.status().message()));
    }
    metadata[kAuthorization] = MetadataValue(kAuthorization, *token);
  }
  if (options.no_cache || last_change) {
    std::string& directives = metadata["cache-control"];
    absl::StrAppend(&directives, directives.empty() ? "" : ", ",
                    options.no_cache ? "no-cache" : MaxAge(last_change->elapsed()));
  }
  return metadata;
}

void CallMetadata::NoteChange() {
  const std::lock_guard lock(mutex_);
  last_change_.emplace();
}

absl::StatusOr<Metadata> CheckConnectOptions(const ConnectOptions& options) {
  const std::string& address = options.address;
  if (address.empty() || absl::StartsWith(address, "http://") ||
      absl::StartsWith(address, "https://")) {
    return absl::InvalidArgumentError("the gateway's address must be HOST:PORT, with no scheme");
  }
  if (options.heartbeat_timeout <= absl::ZeroDuration()) {
    return absl::InvalidArgumentError("the heartbeat timeout must be positive");
  }
  if (auto status = CheckTls(options.tls.value_or(TlsOptions{})); !status.ok()) return status;
  auto metadata = TokenMetadata(options);
  if (!metadata.ok()) return metadata;
  const bool may_send = options.tls || options.allow_plaintext_tokens || IsOnThisMachine(address);
  if (!metadata->empty() && !may_send) {
    return absl::InvalidArgumentError(absl::StrCat(
        "a token would go to ", address, " unencrypted: use TLS, or allow plaintext tokens"));
  }
  if (auto status = AddUsersMetadata(options.metadata, *metadata); !status.ok()) return status;
  return metadata;
}

}  // namespace amp::gateway::internal
