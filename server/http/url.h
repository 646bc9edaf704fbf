// Checks of the URLs that an operator writes. An error says what is allowed, and never repeats the
// URL, which may hold a password.
#pragma once

#include <string>

#include "absl/status/statusor.h"

namespace ampgw::http {

// Gives `http[s]://host[:port][/prefix]`, with no final slash.
absl::StatusOr<std::string> ParseBaseUrl(const std::string& text);
// Takes `http[s]://host[:port][/path][?query]`, and keeps it as it is.
absl::StatusOr<std::string> ParseDocumentUrl(const std::string& text);
// Takes `http[s]://[user:password@]host[:port]`.
absl::StatusOr<std::string> ParseProxyUrl(const std::string& text);

}  // namespace ampgw::http
