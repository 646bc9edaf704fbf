#include "sim/manifest.h"

#include <algorithm>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "sim/errors.h"
#include "sim/text.h"

namespace ampsim {
namespace {

const std::map<std::string, std::vector<std::string>> kBuiltInTables = {
    {"evm-rpc", {"blocks", "transactions", "logs"}},
    {"firehose", {"blocks", "transactions", "calls", "logs"}},
    {"solana", {"block_headers", "block_rewards", "transactions", "messages", "instructions"}}};

const std::set<std::string> kNewerKinds = {"static",      "eth-beacon", "bittensor", "tempo",
                                           "bitcoin-rpc", "stellar",    "phaser"};

const std::set<std::string> kPlainArrowTypes = {
    "Null",   "Boolean", "Int8",   "Int16",       "Int32",      "Int64",     "UInt8",
    "UInt16", "UInt32",  "UInt64", "Float16",     "Float32",    "Float64",   "Date32",
    "Date64", "Binary",  "Utf8",   "LargeBinary", "BinaryView", "LargeUtf8", "Utf8View"};

Json CanonicalType(const Json& type);

// The arguments of a type such as List or Struct, where nested fields have a fixed key order.
Json CanonicalTypeArguments(const Json& arguments) {
  if (arguments.is_array()) {
    Json canonical = Json::array();
    for (const Json& argument : arguments) canonical.push_back(CanonicalTypeArguments(argument));
    return canonical;
  }
  if (!arguments.is_object()) return arguments;
  if (!arguments.contains("name")) return CanonicalType(arguments);
  const Json* metadata = Optional(arguments, "metadata");
  return {{"name", StringAt(arguments, "name")},
          {"data_type", CanonicalType(Required(arguments, "data_type"))},
          {"nullable", AsBool(Required(arguments, "nullable"), "nullable")},
          {"dict_id", UnsignedOr(arguments, "dict_id", 0)},
          {"dict_is_ordered", BoolOr(arguments, "dict_is_ordered", false)},
          {"metadata", metadata != nullptr ? SortKeys(*metadata) : Json::object()}};
}

Json CanonicalType(const Json& type) {
  if (type.is_object() && type.size() == 1) {
    return Json::object({{type.begin().key(), CanonicalTypeArguments(type.front())}});
  }
  if (!kPlainArrowTypes.contains(AsString(type, "type"))) {
    throw BadBody("unknown variant " + Dump(type) + ", expected an Arrow type");
  }
  return type;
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

Json CanonicalFunction(const Json& function) {
  Json inputs = Json::array();
  for (const Json& type : AsArray(Required(function, "inputTypes"), "inputTypes")) {
    inputs.push_back(CanonicalType(type));
  }
  const Json& source = Required(function, "source");
  return {{"inputTypes", inputs},
          {"outputType", CanonicalType(Required(function, "outputType"))},
          {"source",
           {{"source", StringAt(source, "source")}, {"filename", StringAt(source, "filename")}}}};
}

// The keys that come before `tables`.
Json CanonicalHeader(const Json& document, const Features& features, Manifest& manifest) {
  manifest.kind = StringAt(document, "kind");
  if (!manifest.IsDerived() && !kBuiltInTables.contains(manifest.kind) &&
      !(features.extended_manifests && kNewerKinds.contains(manifest.kind))) {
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

std::vector<std::string> TablesOf(const Manifest& manifest, const Features& features) {
  const auto built_in = kBuiltInTables.find(manifest.kind);
  if (!features.manifest_tables && built_in != kBuiltInTables.end()) return built_in->second;
  std::vector<std::string> tables;
  tables.reserve(manifest.fields.size());
  for (const auto& [name, fields] : manifest.fields) tables.push_back(name);
  return tables;
}

}  // namespace ampsim
