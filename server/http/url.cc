#include "server/http/url.h"

#include <curl/curl.h>

#include <algorithm>
#include <memory>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace ampgw::http {
namespace {

using ParsedUrl = std::unique_ptr<CURLU, decltype(&curl_url_cleanup)>;

std::optional<std::string> UrlPart(const ParsedUrl& url, CURLUPart which) {
  char* part = nullptr;
  if (curl_url_get(url.get(), which, &part, 0) != CURLUE_OK) return std::nullopt;
  const std::unique_ptr<char, decltype(&curl_free)> owner(part, curl_free);
  return part;
}

absl::StatusOr<ParsedUrl> ParseHttpUrl(const std::string& text) {
  if (!absl::StartsWithIgnoreCase(text, "http://") &&
      !absl::StartsWithIgnoreCase(text, "https://")) {
    return absl::InvalidArgumentError("must start with http:// or https://");
  }
  if (text.find_first_of("?#\0", 0, 3) != std::string::npos) {
    return absl::InvalidArgumentError("must have no query and no fragment");
  }
  ParsedUrl url(curl_url(), curl_url_cleanup);
  if (const CURLUcode code = curl_url_set(url.get(), CURLUPART_URL, text.c_str(), 0)) {
    return absl::InvalidArgumentError(
        absl::StrCat("must be a URL such as http://host:1610 (", curl_url_strerror(code), ")"));
  }
  return url;
}

}  // namespace

absl::StatusOr<std::string> ParseBaseUrl(const std::string& text) {
  const absl::StatusOr<ParsedUrl> url = ParseHttpUrl(text);
  if (!url.ok()) return url.status();
  if (UrlPart(*url, CURLUPART_USER).has_value() || UrlPart(*url, CURLUPART_PASSWORD).has_value()) {
    return absl::InvalidArgumentError(
        "must hold no user or password: give a token with token_file or token_env");
  }
  std::string base = UrlPart(*url, CURLUPART_URL).value_or(text);
  base.erase(base.find_last_not_of('/') + 1);
  return base;
}

absl::StatusOr<std::string> ParseDocumentUrl(const std::string& text) {
  if (!std::all_of(text.begin(), text.end(), absl::ascii_isgraph) || absl::StrContains(text, '#')) {
    return absl::InvalidArgumentError("must be visible ASCII, with no spaces and no fragment");
  }
  const absl::StatusOr<std::string> base = ParseBaseUrl(text.substr(0, text.find('?')));
  return base.ok() ? text : base;
}

absl::StatusOr<std::string> ParseProxyUrl(const std::string& text) {
  const absl::StatusOr<ParsedUrl> url = ParseHttpUrl(text);
  if (!url.ok()) return url.status();
  return text;
}

}  // namespace ampgw::http
