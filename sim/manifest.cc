#include "sim/manifest.h"

#include <algorithm>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "sim/arrow_types.h"
#include "sim/errors.h"
#include "sim/text.h"

namespace ampsim {
namespace {

// The tables for which each kind's provider yields rows, with the table of blocks first.
const std::map<std::string, std::vector<std::string>> kBuiltInTables = {
    {"bitcoin-rpc", {"blocks", "transactions", "inputs", "outputs"}},
    {"tempo", {"blocks", "transactions", "logs"}},
    {"evm-rpc", {"blocks", "transactions", "logs"}},
    {"firehose", {"blocks", "transactions", "calls", "logs"}},
    {"solana", {"block_headers", "block_rewards", "transactions", "messages", "instructions"}}};

const std::set<std::string> kAprilKinds = {"bitcoin-rpc", "tempo"};
const std::set<std::string> kNovemberKinds = {"static", "eth-beacon", "bittensor", "stellar",
                                              "phaser"};

bool IsKnownKind(const std::string& kind, const Features& features) {
  if (kAprilKinds.contains(kind)) return features.bitcoin_and_tempo;
  if (kNovemberKinds.contains(kind)) return features.extended_manifests;
  return kind == "manifest" || kBuiltInTables.contains(kind);
}

// Also notes the table's fields in `manifest`.
Json CanonicalSchema(const std::string& name, const Json& table, Manifest& manifest) {
  Json& fields = manifest.fields[name] = Json::array();
  const Json& arrow = Required(Required(table, "schema"), "arrow");
  for (const Json& field : AsArray(Required(arrow, "fields"), "fields")) {
    fields.push_back({{"name", StringAt(field, "name")},
                      {"type", CanonicalType(Required(field, "type"))},
                      {"nullable", AsBool(Required(field, "nullable"), "nullable")}});
  }
  return {{"arrow", {{"fields", fields}}}};
}

std::string NetworkOf(const Json& object, const Features& features) {
  std::string network = StringAt(object, "network");
  if (network.empty() || (features.strict_networks && !IsStrictNetwork(network))) {
    throw BadBody("network id must be kebab-case (lowercase alphanumeric and hyphens): '" +
                  network + "'");
  }
  return network;
}

void KeepNewerKey(const Json& from, const char* key, Json& to) {
  const Json* value = Optional(from, key);
  if (value != nullptr && !value->empty()) to[key] = SortKeys(*value);
}

void CheckSortedBy(const std::string& name, const Json& table, const Json& fields) {
  const Json* sorted_by = Optional(table, "sorted_by");
  if (sorted_by == nullptr) return;
  for (const std::string& column : AsStrings(*sorted_by, "sorted_by")) {
    const auto is_column = [&](const Json& field) { return field["name"] == column; };
    if (std::none_of(fields.begin(), fields.end(), is_column)) {
      throw ApiError(400, "INVALID_SORTED_BY_CONFIG",
                     absl::StrCat("table '", name, "' is sorted by unknown column '", column, "'"));
    }
  }
}

Json CanonicalTable(const std::string& name, const Json& table, const Features& features,
                    Manifest& manifest) {
  if (!IsTableName(name)) throw BadBody("invalid table name '" + name + "'");
  Json canonical = Json::object();
  if (manifest.IsDerived()) {
    const std::string sql = StringAt(Required(table, "input"), "sql");
    manifest.sql[name] = std::string(absl::StripAsciiWhitespace(sql));
    canonical["input"]["sql"] = manifest.sql[name];
  } else if (manifest.IsStatic()) {
    canonical = {{"path", StringAt(table, "path")},
                 {"format", StringAt(table, "format")},
                 {"has_header", BoolOr(table, "has_header", false)}};
  }
  canonical["schema"] = CanonicalSchema(name, table, manifest);
  if (manifest.IsRaw()) {
    canonical["network"] = NetworkOf(table, features);
    manifest.has_foreign_table |= canonical["network"] != manifest.network;
  }
  if (features.extended_manifests) {
    CheckSortedBy(name, table, manifest.fields[name]);
    for (const char* key : {"sorted_by", "bloom_filter_columns", "segment_selection_policy"}) {
      KeepNewerKey(table, key, canonical);
    }
  }
  return canonical;
}

// The keys that come before `tables`.
Json CanonicalHeader(const Json& document, const Features& features, Manifest& manifest) {
  manifest.kind = StringAt(document, "kind");
  if (!IsKnownKind(manifest.kind, features)) {
    throw BadBody("unsupported dataset kind: '" + manifest.kind + "'");
  }
  Json header = {{"kind", manifest.kind}};
  if (manifest.IsRaw()) {
    header["network"] = manifest.network = NetworkOf(document, features);
    header["start_block"] = manifest.start_block = UnsignedOr(document, "start_block", 0);
    header["finalized_blocks_only"] = manifest.finalized_blocks_only =
        BoolOr(document, "finalized_blocks_only", false);
  } else if (manifest.IsDerived()) {
    manifest.dependencies = ParseDependencies(document);
    Json& dependencies = header["dependencies"] = Json::object();
    for (const auto& [alias, source] : manifest.dependencies) dependencies[alias] = source.Text();
  }
  return header;
}

Json CanonicalManifest(const Json& document, const Features& features, Manifest& manifest) {
  Json canonical = CanonicalHeader(document, features, manifest);
  if (!manifest.IsDerived()) Required(document, "tables");
  Json& tables = canonical["tables"] = Json::object();
  for (const auto& [name, table] : MembersAt(document, "tables")) {
    tables[name] = CanonicalTable(name, *table, features, manifest);
  }
  if (manifest.IsDerived()) {
    Json& functions = canonical["functions"] = Json::object();
    for (const auto& [name, function] : MembersAt(document, "functions")) {
      functions[name] = CanonicalFunction(*function);
    }
  }
  if (features.extended_manifests) KeepNewerKey(document, "state_snapshots", canonical);
  return canonical;
}

}  // namespace

std::shared_ptr<const Manifest> ParseManifest(const Json& document, const Features& features) {
  auto manifest = std::make_shared<Manifest>();
  try {
    manifest->text = Dump(CanonicalManifest(document, features, *manifest));
  } catch (const BadBody& error) {
    throw ApiError(400, "INVALID_MANIFEST", absl::StrCat("invalid manifest: ", error.what()));
  }
  manifest->hash = Sha256(manifest->text);
  return manifest;
}

std::map<std::string, Reference> ParseDependencies(const Json& document) {
  std::map<std::string, Reference> dependencies;
  for (const auto& [alias, reference] : MembersAt(document, "dependencies")) {
    if (!IsAlias(alias)) throw BadBody("invalid dependency alias '" + alias + "'");
    dependencies[alias] = ParseDependency(AsString(*reference, alias));
  }
  return dependencies;
}

Json CanonicalFunction(const Json& function) {
  Json inputs = Json::array();
  for (const Json& type : AsArray(Required(function, "inputTypes"), "inputTypes")) {
    inputs.push_back(CanonicalType(type));
    if (!IsFunctionInput(inputs.back()))
      throw BadBody("input uses an unsupported type: " + Dump(type));
  }
  const Json output = CanonicalType(Required(function, "outputType"));
  if (!IsFunctionOutput(output)) throw BadBody("output uses an unsupported type: " + Dump(output));
  const Json& source = Required(function, "source");
  return {{"inputTypes", inputs},
          {"outputType", output},
          {"source",
           {{"source", StringAt(source, "source")}, {"filename", StringAt(source, "filename")}}}};
}

std::vector<std::string> TablesOf(const Manifest& manifest, const Features& features) {
  const auto built_in = kBuiltInTables.find(manifest.kind);
  if (!features.manifest_tables && built_in != kBuiltInTables.end()) return built_in->second;
  std::vector<std::string> tables;
  tables.reserve(manifest.fields.size());
  for (const auto& [name, fields] : manifest.fields) tables.push_back(name);
  return tables;
}

bool LacksATableOfItsKind(const Manifest& manifest, const Features& features) {
  if (!features.manifest_tables || !kBuiltInTables.contains(manifest.kind)) return false;
  const std::vector<std::string>& needed = kBuiltInTables.at(manifest.kind);
  return std::any_of(needed.begin(), needed.end(),
                     [&](const std::string& table) { return !manifest.fields.contains(table); });
}

bool IsForeignToItsKind(const Manifest& manifest, const std::string& table) {
  if (!kBuiltInTables.contains(manifest.kind)) return false;
  const std::vector<std::string>& known = kBuiltInTables.at(manifest.kind);
  return std::find(known.begin(), known.end(), table) == known.end();
}

std::string BlocksTableOf(const Manifest& manifest) {
  const auto built_in = kBuiltInTables.find(manifest.kind);
  if (built_in != kBuiltInTables.end()) return built_in->second.front();
  return manifest.fields.contains("blocks") ? "blocks" : "";
}

}  // namespace ampsim
