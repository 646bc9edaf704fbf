#include "server/operations/sql_use.h"

#include <algorithm>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"

namespace ampgw::operations {
namespace {

// Names in lower case and without their quotes, and single signs. No comments or string literals.
std::vector<std::string> SqlWords(absl::string_view sql) {
  const auto in_name = [](char c) {
    return absl::ascii_isalnum(c) || c == '_' || !absl::ascii_isascii(c);
  };
  const auto take_until = [&sql](size_t opening, absl::string_view closing) {
    const size_t end = std::min(sql.find(closing, opening), sql.size());
    const absl::string_view inside = sql.substr(opening, end - opening);
    sql.remove_prefix(std::min(end + closing.size(), sql.size()));
    return inside;
  };
  std::vector<std::string> words;
  while (!sql.empty()) {
    if (absl::StartsWith(sql, "--")) {
      take_until(2, "\n");
    } else if (absl::StartsWith(sql, "/*")) {
      take_until(2, "*/");
    } else if (sql[0] == '\'') {
      take_until(1, "'");
    } else if (sql[0] == '"' || sql[0] == '`') {
      words.push_back(absl::AsciiStrToLower(take_until(1, sql.substr(0, 1))));
    } else {
      const size_t name = std::find_if_not(sql.begin(), sql.end(), in_name) - sql.begin();
      const size_t length = std::max<size_t>(name, 1);
      if (!absl::ascii_isspace(sql[0]))
        words.push_back(absl::AsciiStrToLower(sql.substr(0, length)));
      sql.remove_prefix(length);
    }
  }
  return words;
}

bool HasWords(const std::vector<std::string>& words, const std::vector<std::string>& wanted) {
  return std::search(words.begin(), words.end(), wanted.begin(), wanted.end(),
                     absl::EqualsIgnoreCase) != words.end();
}

}  // namespace

std::set<std::string> TablesNamedIn(absl::string_view sql, const std::string& alias) {
  const std::vector<std::string> words = SqlWords(sql);
  std::set<std::string> tables;
  for (size_t at = 2; at < words.size(); ++at) {
    if (absl::EqualsIgnoreCase(words[at - 2], alias) && words[at - 1] == ".") {
      tables.insert(words[at]);
    }
  }
  return tables;
}

bool ReadsTable(const v1::DescribeDatasetResponse& reader, const std::string& alias,
                const std::string& table) {
  return std::any_of(reader.tables().begin(), reader.tables().end(), [&](const auto& query) {
    return TablesNamedIn(query.sql(), alias).contains(absl::AsciiStrToLower(table));
  });
}

bool UsesColumn(const v1::DescribeDatasetResponse& reader, const std::string& alias,
                const std::string& table, const std::string& column) {
  const auto is_it = [&column](const v1::Column& given) { return given.name() == column; };
  return std::any_of(reader.tables().begin(), reader.tables().end(), [&](const auto& query) {
    const std::vector<std::string> words = SqlWords(query.sql());
    if (!HasWords(words, {alias, ".", table})) return false;
    return HasWords(words, {column}) ||
           (HasWords(words, {"*"}) &&
            std::any_of(query.columns().begin(), query.columns().end(), is_it));
  });
}

}  // namespace ampgw::operations
