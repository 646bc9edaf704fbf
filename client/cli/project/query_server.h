#pragma once

// Amp's query server, which only `ampgw` talks to: the gateway has no way to read data.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "client/cli/command.h"

namespace ampgw::cli {

class QueryServer {
 public:
  // Unset if the run has neither `--query-url` nor `AMPGW_QUERY_URL`.
  static absl::StatusOr<std::optional<QueryServer>> Of(Invocation& run);

  // Without a token of its own, it is sent the user's Amp token for this controller, if any.
  absl::Status UseController(const std::string& controller);

  // Each row, as a JSON object. A failure midway cuts the reply off, and a proxy can make that look
  // like the end, so no rows here prove nothing.
  absl::StatusOr<std::vector<std::string>> Rows(const std::string& sql);
  // This does: only a query that succeeds gives a number.
  absl::StatusOr<uint64_t> CountRows(const std::string& sql);

 private:
  QueryServer(Invocation& run, std::string url);
  absl::Status ReadToken();

  Invocation* run_;
  std::string url_;
  // It is read again for each query, since an apply can outlast a token.
  std::string token_file_;
  std::string token_;
  std::shared_ptr<void> curl_;
};

}  // namespace ampgw::cli
