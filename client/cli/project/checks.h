#pragma once

// Running a dataset's checks on Amp's query server.

#include <cstdint>
#include <string>
#include <vector>

#include "client/cli/project/query_server.h"

namespace ampgw::cli {

struct CheckResult {
  bool passed() const { return error.empty() && count == 0; }

  v1::CheckQuery query;
  // The rows that should not be there, and a few of them.
  uint64_t count = 0;
  std::vector<std::string> rows = {};
  // Why it could not be run.
  std::string error = {};
  // It read a table that has no rows.
  bool empty = false;
};

std::vector<CheckResult> RunChecks(QueryServer& server, const v1::DatasetChecks& checks);

// Each failure with its rows, or one line if there is none.
Lines CheckLines(const v1::DatasetChecks& checks, const std::vector<CheckResult>& results);

absl::Status RunCheck(Invocation& run);

}  // namespace ampgw::cli
