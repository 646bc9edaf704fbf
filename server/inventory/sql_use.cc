#include "server/inventory/sql_use.h"

#include <algorithm>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "server/amp/rules/sql_words.h"

namespace ampgw::inventory {
namespace {

bool HasWords(const std::vector<std::string>& words, const std::vector<std::string>& wanted) {
  return std::search(words.begin(), words.end(), wanted.begin(), wanted.end(),
                     absl::EqualsIgnoreCase) != words.end();
}

}  // namespace

std::optional<std::set<QualifiedName>> QualifiedNamesIn(absl::string_view sql) {
  const std::optional<std::vector<std::string>> words = amp::SqlWords(sql);
  if (!words.has_value()) return std::nullopt;
  std::set<QualifiedName> names;
  for (size_t at = 2; at < words->size(); ++at) {
    if ((*words)[at - 1] == ".") names.emplace((*words)[at - 2], (*words)[at]);
  }
  return names;
}

std::optional<std::set<std::string>> TablesNamedIn(absl::string_view sql,
                                                   const std::string& alias) {
  const std::optional<std::set<QualifiedName>> names = QualifiedNamesIn(sql);
  if (!names.has_value()) return std::nullopt;
  std::set<std::string> tables;
  for (const auto& [qualifier, table] : *names) {
    if (absl::EqualsIgnoreCase(qualifier, alias)) tables.insert(table);
  }
  return tables;
}

bool ReadsTable(const amp::Content& reader, const std::string& alias, const std::string& table) {
  return std::any_of(reader.sql_by_table.begin(), reader.sql_by_table.end(),
                     [&](const auto& query) {
                       const auto named = TablesNamedIn(query.second, alias);
                       return !named.has_value() || named->contains(absl::AsciiStrToLower(table));
                     });
}

bool UsesColumn(const v1::DescribeDatasetResponse& reader, const std::string& alias,
                const std::string& table, const std::string& column) {
  const auto is_it = [&column](const v1::Column& given) { return given.name() == column; };
  // Such a name is no single word.
  const bool unusual = !std::all_of(column.begin(), column.end(), absl::ascii_isascii);
  return std::any_of(reader.tables().begin(), reader.tables().end(), [&](const auto& query) {
    const std::optional<std::vector<std::string>> words = amp::SqlWords(query.sql());
    if (!words.has_value()) return true;
    if (!HasWords(*words, {alias, ".", table})) return false;
    return unusual || HasWords(*words, {column}) ||
           (HasWords(*words, {"*"}) &&
            std::any_of(query.columns().begin(), query.columns().end(), is_it));
  });
}

}  // namespace ampgw::inventory
