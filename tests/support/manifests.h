// Manifests for tests.
#pragma once

#include <string>

#include "absl/strings/str_cat.h"

namespace ampgw::test {

inline constexpr char kRawTable[] =
    R"({"schema":{"arrow":{"fields":[{"name":"block_num","type":"UInt64","nullable":false}]}},)"
    R"("network":"devnet"})";

// An `evm-rpc` dataset with the tables `blocks`, `logs` and `transactions`, each with the column
// `block_num`. Each start block gives another hash.
inline std::string RawManifest(uint64_t start_block = 0) {
  return absl::StrCat(R"({"kind":"evm-rpc","network":"devnet","start_block":)", start_block,
                      R"(,"finalized_blocks_only":false,"tables":{"blocks":)", kRawTable,
                      R"(,"logs":)", kRawTable, R"(,"transactions":)", kRawTable, "}}");
}

// A derived dataset whose one table, `t`, reads `table` of `dependency` under the alias `src`.
inline std::string DerivedManifest(const std::string& dependency,
                                   const std::string& table = "blocks") {
  return absl::StrCat(
      R"({"kind":"manifest","dependencies":{"src":")", dependency,
      R"("},"tables":{"t":{"input":{"sql":"SELECT block_num FROM src.)", table,
      R"("},"schema":{"arrow":{"fields":[{"name":"_block_num","type":"UInt64","nullable":false},)"
      R"({"name":"block_num","type":"UInt64","nullable":false}]}}}},"functions":{}})");
}

}  // namespace ampgw::test
