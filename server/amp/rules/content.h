// What a manifest means, in a form that can be compared. Only Amp can say what a manifest's hash
// is, and each release writes other keys and schemas, so a plan compares this instead.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "server/json/document.h"

namespace ampgw::amp {

struct Content {
  bool derived() const;
  // False for a static dataset, and for one with only functions: no job has anything to do.
  bool has_tables_to_fill() const;
  size_t SpaceUsedLong() const;

  std::string kind;
  // Both only of a raw dataset.
  std::string network = {};
  uint64_t start_block = 0;
  // Each alias and its reference, as declared.
  std::map<std::string, std::string> dependencies = {};
  // Every table. The SQL is normalised, and empty unless the dataset is derived.
  std::map<std::string, std::string> sql_by_table = {};
  // Empty for a dataset that is given as SQL: Amp generates its schemas.
  std::map<std::string, std::string> schema_by_table = {};
  // A JSON object: compact, with LF in its strings.
  std::string functions_json = "{}";
  // The part of each that Amp keeps.
  std::map<std::string, std::string> definition_by_function = {};
  // The other keys that do not have their default, by a path such as `tables.logs.sorted_by`.
  std::map<std::string, std::string> settings = {};
  // Keys that no known release has. Amp may drop them, or add them, so they count only where both
  // sides have them.
  std::map<std::string, std::string> unknown_settings = {};
};

// A mistake of shape is recorded in the manifest's document.
Content ReadContent(json::Value manifest);

// Without a byte-order mark, CRLF, or the white space at its ends that Amp trims. Doing it again
// changes nothing.
std::string NormalizeSql(absl::string_view sql);
// Adds a manifest's `functions`. A mistake of shape is recorded in their document.
void ReadFunctions(json::Value functions, Content& content);
// Adds the keys of a manifest's table, but for its SQL, schema and network.
void ReadTableOptions(absl::string_view name, json::Value table, Content& content);

// How `wanted` differs from `stored`, apart from its dependencies, for people. Empty if it does
// not.
std::vector<std::string> Differences(const Content& stored, const Content& wanted);

// Text that changes when the content does, apart from its dependencies.
std::string Digest(const Content& content);

}  // namespace ampgw::amp
