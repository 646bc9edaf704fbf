#include "sim/sql.h"

#include <map>
#include <set>

#include "sim/sql_tokens.h"

namespace ampsim {
namespace {

const std::set<std::string> kStatementStarts = {"select", "with",   "(",      "values", "drop",
                                                "create", "insert", "update", "delete", "explain"};
const std::set<std::string> kAggregates = {"count", "sum", "avg", "min", "max", "array_agg"};
const std::map<std::string, std::string> kNonIncrementalClauses = {
    {"limit", "Limit"}, {"group", "Aggregate"}, {"order", "Sort"}, {"over", "Window"}};

// FROM also appears in "IS DISTINCT FROM x" and "extract(year FROM x)".
bool IntroducesTable(const SqlCursor& cursor) {
  if (cursor.Peek().keyword == "join") return true;
  const bool in_call = cursor.Peek(-2).keyword == "(" && cursor.Peek(-1).keyword != "select";
  return cursor.Peek().keyword == "from" && cursor.Peek(-1).keyword != "distinct" && !in_call;
}

std::vector<TableReference> TablesRead(const std::vector<SqlToken>& tokens) {
  std::vector<TableReference> tables;
  std::set<std::string> common_tables;
  for (SqlCursor cursor(tokens); !cursor.AtEnd(); cursor.Skip()) {
    if (cursor.Peek(1).keyword == "as" && cursor.Peek(2).keyword == "(") {
      common_tables.insert(cursor.Peek().text);
    }
    if (!IntroducesTable(cursor)) continue;
    SqlCursor source = cursor;
    source.Skip();
    const std::vector<std::string> parts = source.TakeDottedName();
    if (parts.empty() || source.Peek().keyword == "(") continue;
    if (parts.size() == 1 && common_tables.contains(parts[0])) continue;
    const std::string schema = parts.size() > 1 ? parts[parts.size() - 2] : "public";
    tables.push_back({schema, parts.back(), parts.size() > 2});
  }
  return tables;
}

std::string NonIncrementalOperation(const std::vector<SqlToken>& tokens) {
  for (SqlCursor cursor(tokens); !cursor.AtEnd(); cursor.Skip()) {
    const std::string& word = cursor.Peek().keyword;
    if (kAggregates.contains(word) && cursor.Peek(1).keyword == "(") return "Aggregate";
    if (kNonIncrementalClauses.contains(word)) return kNonIncrementalClauses.at(word);
  }
  return "";
}

}  // namespace

QueryOutline OutlineQuery(const std::string& sql) {
  QueryOutline outline;
  const auto tokens = Tokenize(sql);
  if (!tokens) {
    outline.syntax_error = "Unterminated quote or comment";
  } else if (const SqlToken& first = SqlCursor(*tokens).Peek();
             !kStatementStarts.contains(first.keyword)) {
    outline.syntax_error = "Expected: an SQL statement, found: " + first.text;
  } else {
    outline.tables = TablesRead(*tokens);
    outline.non_incremental_operation = NonIncrementalOperation(*tokens);
    if (outline.tables.size() == 1) outline.selection = ParseSelection(*tokens);
  }
  return outline;
}

}  // namespace ampsim
