#include "server/amp/rules/raw_tables.h"

#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/amp/rules/names.h"
#include "server/call/error.h"
#include "server/call/reasons.h"

namespace ampgw::amp {

const std::set<std::string>* TablesOfKind(const std::string& kind) {
  static const std::map<std::string, std::set<std::string>> kTablesByKind = {
      {"bitcoin-rpc", {"blocks", "inputs", "outputs", "transactions"}},
      {"evm-rpc", {"blocks", "logs", "transactions"}},
      {"firehose", {"blocks", "calls", "logs", "transactions"}},
      {"solana", {"block_headers", "block_rewards", "instructions", "messages", "transactions"}},
      {"tempo", {"blocks", "logs", "transactions"}}};
  const auto found = kTablesByKind.find(kind);
  return found == kTablesByKind.end() ? nullptr : &found->second;
}

absl::Status CheckTablesOfKind(const v1::Dataset& dataset) {
  const std::set<std::string>* tables = TablesOfKind(dataset.kind());
  if (tables == nullptr) return absl::OkStatus();

  std::set<std::string> missing = *tables;
  std::vector<std::string> extra;
  for (const std::string& table : dataset.tables()) {
    if (missing.erase(table) == 0) extra.push_back(table);
  }
  std::vector<std::string> faults;
  if (!missing.empty()) faults.push_back("lacks " + absl::StrJoin(missing, ", "));
  if (!extra.empty()) faults.push_back("also has " + absl::StrJoin(extra, ", "));
  if (faults.empty()) return absl::OkStatus();
  return call::Error(
      absl::StatusCode::kFailedPrecondition, reason::kWrongTables,
      absl::StrCat("this Amp fails a job of kind ", dataset.kind(),
                   " unless its manifest has exactly the tables ", absl::StrJoin(*tables, ", "),
                   ", and this one ", absl::StrJoin(faults, ", and ")));
}

bool SkipsSlots(absl::string_view kind) { return kind == "solana"; }

bool IsReadByEveryJob(absl::string_view kind, absl::string_view table) {
  return kind != kDerivedKind && kind != kStaticKind &&
         table == (SkipsSlots(kind) ? "block_headers" : "blocks");
}

}  // namespace ampgw::amp
