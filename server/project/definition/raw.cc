#include "server/project/definition/raw.h"

#include <algorithm>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "server/call/error.h"
#include "server/json/writer.h"

namespace ampgw::project {
namespace {

// Arrow's types, as a manifest writes them.
constexpr char kBoolean[] = R"("Boolean")";
constexpr char kUint32[] = R"("UInt32")";
constexpr char kUint64[] = R"("UInt64")";
constexpr char kBinary[] = R"("Binary")";
constexpr char kAddress[] = R"({"FixedSizeBinary":20})";
constexpr char kHash[] = R"({"FixedSizeBinary":32})";
constexpr char kDecimal[] = R"({"Decimal128":[38,0]})";
constexpr char kTime[] = R"({"Timestamp":["Nanosecond","+00:00"]})";
constexpr bool kNullable = true;

struct RawField {
  const char* name;
  std::string type;
  bool nullable = false;
};

void AppendNested(std::string* out, const RawField& field) {
  absl::StrAppend(out, R"({"name":")", field.name, R"(","data_type":)", field.type,
                  R"(,"nullable":false,"dict_id":0,"dict_is_ordered":false,"metadata":{}})");
}

std::string ListOf(const std::string& type) {
  std::string list = R"({"List":)";
  AppendNested(&list, {"element", type});
  return list + "}";
}

std::string StructOf(const std::vector<RawField>& fields) {
  return absl::StrCat(R"({"Struct":[)", absl::StrJoin(fields, ",", AppendNested), "]}");
}

std::string SchemaOf(const std::vector<RawField>& fields) {
  const auto append = [](std::string* out, const RawField& field) {
    absl::StrAppend(out, R"({"name":")", field.name, R"(","type":)", field.type, R"(,"nullable":)",
                    field.nullable ? "true" : "false", "}");
  };
  return absl::StrCat(R"({"arrow":{"fields":[)", absl::StrJoin(fields, ",", append), "]}}");
}

// As April's Amp writes them. March's ignores a manifest's tables, so one manifest serves both.
const std::map<std::string, std::string>& EvmSchemas() {
  static const std::map<std::string, std::string> kSchemas = {
      {"blocks", SchemaOf({{"_block_num", kUint64},
                           {"_ts", kTime},
                           {"block_num", kUint64},
                           {"timestamp", kTime},
                           {"hash", kHash},
                           {"parent_hash", kHash},
                           {"ommers_hash", kHash},
                           {"miner", kAddress},
                           {"state_root", kHash},
                           {"transactions_root", kHash},
                           {"receipt_root", kHash},
                           {"logs_bloom", kBinary},
                           {"difficulty", kDecimal},
                           {"total_difficulty", kDecimal, kNullable},
                           {"gas_limit", kUint64},
                           {"gas_used", kUint64},
                           {"extra_data", kBinary},
                           {"mix_hash", kHash},
                           {"nonce", kUint64},
                           {"base_fee_per_gas", kDecimal, kNullable},
                           {"withdrawals_root", kHash, kNullable},
                           {"blob_gas_used", kUint64, kNullable},
                           {"excess_blob_gas", kUint64, kNullable},
                           {"parent_beacon_root", kHash, kNullable},
                           {"requests_hash", kHash, kNullable}})},
      {"logs", SchemaOf({{"_block_num", kUint64},
                         {"_ts", kTime},
                         {"block_hash", kHash},
                         {"block_num", kUint64},
                         {"timestamp", kTime},
                         {"tx_hash", kHash},
                         {"tx_index", kUint32},
                         {"log_index", kUint32},
                         {"address", kAddress},
                         {"topic0", kHash, kNullable},
                         {"topic1", kHash, kNullable},
                         {"topic2", kHash, kNullable},
                         {"topic3", kHash, kNullable},
                         {"data", kBinary}})},
      {"transactions",
       SchemaOf(
           {{"_block_num", kUint64},
            {"_ts", kTime},
            {"block_hash", kHash},
            {"block_num", kUint64},
            {"timestamp", kTime},
            {"tx_index", kUint32},
            {"tx_hash", kHash},
            {"to", kAddress, kNullable},
            {"nonce", kUint64},
            {"gas_price", kDecimal, kNullable},
            {"gas_limit", kUint64},
            {"value", R"("Utf8")"},
            {"input", kBinary},
            {"r", kHash},
            {"s", kHash},
            {"v_parity", kBoolean},
            {"chain_id", kUint64, kNullable},
            {"gas_used", kUint64},
            {"type", R"("Int32")"},
            {"max_fee_per_gas", kDecimal, kNullable},
            {"max_priority_fee_per_gas", kDecimal, kNullable},
            {"max_fee_per_blob_gas", kDecimal, kNullable},
            {"from", kAddress},
            {"status", kBoolean},
            {"state_root", kHash, kNullable},
            {"access_list",
             ListOf(StructOf({{"address", kAddress}, {"storage_keys", ListOf(kHash)}})), kNullable},
            {"blob_versioned_hashes", ListOf(kHash), kNullable},
            {"authorization_list",
             ListOf(StructOf({{"chain_id", kUint64},
                              {"address", kAddress},
                              {"nonce", kUint64},
                              {"y_parity", kBoolean},
                              {"r", kHash},
                              {"s", kHash}})),
             kNullable}})}};
  return kSchemas;
}

bool IsNetworkLetter(char c) {
  return absl::ascii_islower(c) || absl::ascii_isdigit(c) || c == '-';
}

}  // namespace

absl::StatusOr<std::string> RawManifest(const ::amp::gateway::v1::ProjectRaw& raw,
                                        const std::map<std::string, json::Value>& options) {
  if (raw.kind().empty()) return call::InvalidRequest("raw needs a kind: \"evm-rpc\"");
  if (raw.kind() != "evm-rpc") {
    return call::InvalidRequest(absl::StrCat(
        "raw knows only the kind \"evm-rpc\". For ", call::Quoted(raw.kind()),
        ", write a file with `ampctl manifest generate`, and name it as `manifest` instead"));
  }
  if (raw.network().empty() || !std::ranges::all_of(raw.network(), IsNetworkLetter)) {
    return call::InvalidRequest(
        absl::StrCat("raw needs a network of lower-case letters, digits and -, such as \"mainnet\"",
                     raw.network().empty() ? "" : ", not " + call::Quoted(raw.network())));
  }
  json::Object tables;
  for (const auto& [name, schema] : EvmSchemas()) {
    json::Object table;
    table.Raw("schema", schema).String("network", raw.network());
    if (const auto keys = options.find(name); keys != options.end()) {
      for (const auto& [key, value] : keys->second.Members()) table.Raw(key, value.Json());
    }
    tables.Raw(name, table.Json());
  }
  return json::Object()
      .String("kind", raw.kind())
      .String("network", raw.network())
      .Raw("start_block", raw.start_block())
      .Raw("finalized_blocks_only", raw.finalized_blocks_only() ? "true" : "false")
      .Raw("tables", tables.Json())
      .Json();
}

}  // namespace ampgw::project
