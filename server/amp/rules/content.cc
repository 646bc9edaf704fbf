#include "server/amp/rules/content.h"

#include <algorithm>
#include <initializer_list>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "server/amp/rules/names.h"
#include "server/call/token.h"
#include "server/json/writer.h"

namespace ampgw::amp {
namespace {

using TextByKey = std::map<std::string, std::string>;

// Drops every CR before a LF, since a file that was converted twice has two. What Amp stores is
// normalised again when it is read, so a second pass must change nothing.
std::string WithLf(absl::string_view text) {
  std::string plain;
  for (const char c : text) {
    while (c == '\n' && plain.ends_with('\r')) plain.pop_back();
    plain += c;
  }
  return plain;
}

bool IsDefaultJson(absl::string_view text) {
  return text.empty() || text == "null" || text == "false" || text == "0" || text == "[]" ||
         text == "{}";
}

// With sorted keys, and without those that have a default value.
std::string CanonicalJson(json::Value value) {
  if (value.is_array()) {
    const auto append = [](std::string* text, json::Value item) { *text += CanonicalJson(item); };
    return absl::StrCat("[", absl::StrJoin(value.Items(), ",", append), "]");
  }
  if (!value.is_object()) return value.Json(WithLf);
  TextByKey members;
  for (const auto& [key, member] : value.Members()) {
    std::string text = CanonicalJson(member);
    if (!IsDefaultJson(text)) members.emplace(json::Quote(key), std::move(text));
  }
  return absl::StrCat("{", absl::StrJoin(members, ",", absl::PairFormatter(":")), "}");
}

// Amp keeps only these three keys of a column.
std::string CanonicalSchema(json::Value schema) {
  std::string text;
  for (const json::Value field : schema["arrow"]["fields"].ItemsIfAny()) {
    absl::StrAppend(&text, field["name"].Json(), CanonicalJson(field["type"]),
                    field["nullable"].Json(), "\n");
  }
  return absl::BytesToHexString(call::Sha256(text));
}

void AddSettings(json::Value object, absl::string_view prefix,
                 std::initializer_list<absl::string_view> read_elsewhere,
                 std::initializer_list<absl::string_view> known, Content& content) {
  // Each key's path repeats the prefix, which holds a name of any length.
  constexpr size_t kMaxPrefixBytes = 128;
  const std::string start = prefix.size() <= kMaxPrefixBytes
                                ? std::string(prefix)
                                : absl::BytesToHexString(call::Sha256(prefix)) + ".";
  for (const json::Member& member : object.Members()) {
    if (std::count(read_elsewhere.begin(), read_elsewhere.end(), member.key) > 0) continue;
    std::string text = CanonicalJson(member.value);
    const std::string path = absl::StrCat(start, member.key);
    if (std::count(known.begin(), known.end(), member.key) == 0) {
      content.unknown_settings[path] = std::move(text);
    } else if (!IsDefaultJson(text)) {
      content.settings[path] = std::move(text);
    }
  }
}

bool HasOtherValue(const TextByKey& map, const std::string& key, const std::string& value) {
  const auto found = map.find(key);
  return found != map.end() && found->second != value;
}

}  // namespace

bool Content::derived() const { return kind == kDerivedKind; }

bool Content::has_tables_to_fill() const { return kind != kStaticKind && !sql_by_table.empty(); }

size_t Content::SpaceUsedLong() const {
  constexpr size_t kMapNodeBytes = 96;
  size_t bytes = sizeof(Content) + kind.size() + network.size() + functions_json.size();
  for (const TextByKey* map : {&dependencies, &sql_by_table, &schema_by_table,
                               &definition_by_function, &settings, &unknown_settings}) {
    for (const auto& [key, text] : *map) bytes += kMapNodeBytes + key.size() + text.size();
  }
  return bytes;
}

Content ReadContent(json::Value manifest) {
  Content content{manifest["kind"].String()};
  if (!content.derived()) {
    content.network = manifest["network"].StringOrEmpty();
    if (manifest["start_block"].present()) content.start_block = manifest["start_block"].Uint64();
  }
  for (const auto& [alias, reference] : manifest["dependencies"].MembersIfAny()) {
    content.dependencies.emplace(alias, reference.String());
  }
  ReadFunctions(manifest["functions"], content);
  AddSettings(manifest, "", {"kind", "network", "dependencies", "functions", "tables"},
              {"start_block", "finalized_blocks_only", "state_snapshots"}, content);
  for (const auto& [name, table] : manifest["tables"].MembersIfAny()) {
    content.sql_by_table.emplace(
        name, content.derived() ? NormalizeSql(table["input"]["sql"].String()) : "");
    content.schema_by_table.emplace(name, CanonicalSchema(table["schema"]));
    ReadTableOptions(name, table, content);
  }
  return content;
}

void ReadTableOptions(absl::string_view name, json::Value table, Content& content) {
  // A raw table's network is its manifest's, and Amp drops a derived table's.
  AddSettings(table, absl::StrCat("tables.", name, "."), {"input", "schema", "network"},
              {"path", "format", "has_header", "sorted_by", "bloom_filter_columns",
               "segment_selection_policy"},
              content);
}

std::string NormalizeSql(absl::string_view sql) {
  // Unicode's White_Space, which is what Rust trims.
  static constexpr absl::string_view kSpaces[] = {
      " ",      "\t",     "\n",     "\v",     "\f",     "\r",     "\u0085", "\u00a0", "\u1680",
      "\u2000", "\u2001", "\u2002", "\u2003", "\u2004", "\u2005", "\u2006", "\u2007", "\u2008",
      "\u2009", "\u200a", "\u2028", "\u2029", "\u202f", "\u205f", "\u3000"};
  const auto trim = [&sql](absl::string_view space) {
    return absl::ConsumePrefix(&sql, "\ufeff") || absl::ConsumePrefix(&sql, space) ||
           absl::ConsumeSuffix(&sql, space);
  };
  while (std::any_of(std::begin(kSpaces), std::end(kSpaces), trim)) {
  }
  return WithLf(sql);
}

void ReadFunctions(json::Value functions, Content& content) {
  if (!functions.MembersIfAny().empty()) content.functions_json = functions.Json(WithLf);
  for (const auto& [name, function] : functions.MembersIfAny()) {
    const std::string prefix = absl::StrCat("functions.", name, ".");
    const json::Value source = function["source"];
    content.definition_by_function[std::string(name)] =
        absl::StrCat(CanonicalJson(function["inputTypes"]), CanonicalJson(function["outputType"]),
                     CanonicalJson(source["source"]), CanonicalJson(source["filename"]));
    AddSettings(function, prefix, {"inputTypes", "outputType", "source"}, {}, content);
    AddSettings(source, prefix + "source.", {"source", "filename"}, {}, content);
  }
}

std::vector<std::string> Differences(const Content& stored, const Content& wanted) {
  std::vector<std::string> found;
  if (stored.kind != wanted.kind) found.emplace_back("its kind changes");
  if (stored.network != wanted.network) found.emplace_back("its network changes");
  for (const auto& [table, sql] : stored.sql_by_table) {
    if (!wanted.sql_by_table.contains(table)) {
      found.push_back(absl::StrCat("table ", table, " is removed"));
    }
  }
  for (const auto& [table, sql] : wanted.sql_by_table) {
    const auto schema = wanted.schema_by_table.find(table);
    if (!stored.sql_by_table.contains(table)) {
      found.push_back(absl::StrCat("table ", table, " is new"));
    } else if (HasOtherValue(stored.sql_by_table, table, sql)) {
      found.push_back(absl::StrCat("the SQL of table ", table, " changes"));
    } else if (schema != wanted.schema_by_table.end() &&
               HasOtherValue(stored.schema_by_table, table, schema->second)) {
      found.push_back(absl::StrCat("the schema of table ", table, " changes"));
    }
  }
  if (stored.definition_by_function != wanted.definition_by_function) {
    found.emplace_back("its functions change");
  }
  for (const auto& [path, value] : stored.settings) {
    if (!wanted.settings.contains(path)) found.push_back(absl::StrCat(path, " changes"));
  }
  for (const auto& [path, value] : wanted.settings) {
    if (!stored.settings.contains(path) || HasOtherValue(stored.settings, path, value)) {
      found.push_back(absl::StrCat(path, " changes"));
    }
  }
  for (const auto& [path, value] : wanted.unknown_settings) {
    if (HasOtherValue(stored.unknown_settings, path, value)) {
      found.push_back(absl::StrCat(path, " changes"));
    }
  }
  return found;
}

std::string Digest(const Content& content) {
  return call::Sha256(
      absl::StrCat(json::Quote(content.kind), json::Quote(content.network),
                   json::StringMap(content.sql_by_table), json::StringMap(content.schema_by_table),
                   json::StringMap(content.definition_by_function),
                   json::StringMap(content.settings), json::StringMap(content.unknown_settings)));
}

}  // namespace ampgw::amp
