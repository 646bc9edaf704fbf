#include "server/http/date.h"

#include <curl/curl.h>

namespace ampgw::http {

std::optional<absl::Time> ParseDate(const std::string& text) {
  const time_t seconds = curl_getdate(text.c_str(), nullptr);
  if (seconds < 0) return std::nullopt;
  return absl::FromTimeT(seconds);
}

}  // namespace ampgw::http
