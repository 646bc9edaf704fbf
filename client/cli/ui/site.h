// What the console answers to a browser, and whom it refuses.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "client/cli/ui/reads.h"
#include "client/cli/ui/records.h"

namespace ampgw::cli::ui {

// A GET.
struct Request {
  // The path and the query, as they were sent.
  std::string target;
  // By name in lower case. The values of a repeated one are joined by commas.
  std::map<std::string, std::string> headers;
};

struct Response {
  int status = 200;
  std::map<std::string, std::string> headers;
  std::string body;
};

// The page's own files hold no data, and need no secret. The secret comes as a bearer token, since
// a browser would send a cookie to every port of this machine, whoever listens there.
struct Site {
  Response Answer(const Request& request, absl::Time now) const;

  std::string secret;
  const Records& records;
  Reads& reads;
  // Called when a page asks for changes, and when it asks for a new check of health.
  std::function<void()> on_page;
  std::function<void()> on_check;
};

// 256 random bits, fit for a URL.
absl::StatusOr<std::string> NewSecret();

}  // namespace ampgw::cli::ui
