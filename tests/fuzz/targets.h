// Each target feeds any bytes to something that the gateway parses, and aborts if a promise breaks.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <source_location>
#include <string>

#include "absl/status/status.h"

namespace ampgw::fuzz {

void FuzzAbi(const std::string& input);
void FuzzCompressed(const std::string& input);
void FuzzConfig(const std::string& input);
void FuzzIdentity(const std::string& input);
void FuzzJson(const std::string& input);
void FuzzNames(const std::string& input);
void FuzzProject(const std::string& input);
void FuzzReplies(const std::string& input);
void FuzzSql(const std::string& input);
void FuzzTokens(const std::string& input);
void FuzzTraces(const std::string& input);

// Writes what amp-sim answers to each RPC, in FuzzReplies' format.
void WriteReplyCorpus(const std::string& folder);

inline void Require(bool holds, std::source_location where = std::source_location::current()) {
  if (holds) return;
  std::fprintf(stderr, "%s:%u: does not hold\n", where.file_name(), where.line());
  std::abort();
}

// Whether protobuf would carry it in a `string`. gRPC refuses a request that holds anything else.
bool IsUtf8(absl::string_view text);

}  // namespace ampgw::fuzz
