#include "sim/selection.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "sim/type_names.h"

namespace ampsim {
namespace {

SqlExpression TakeExpression(SqlCursor& cursor, int depth);

// From the function's name on.
SqlExpression TakeCall(SqlCursor& cursor, int depth) {
  SqlExpression call{SqlExpression::kCall, cursor.TakeText()};
  const std::string& keyword = cursor.Peek(-1).keyword;
  cursor.Expect("(");
  do {
    call.arguments.push_back(TakeExpression(cursor, depth + 1));
  } while (cursor.Take(","));
  if (keyword == "cast" || keyword == "try_cast") {
    call.kind = keyword == "cast" ? SqlExpression::kCast : SqlExpression::kTryCast;
    if (call.arguments.size() > 1) throw UnsupportedSql();
    cursor.Expect("as");
    call.type = TakeSqlType(cursor);
  }
  cursor.Expect(")");
  return call;
}

SqlExpression TakeOperand(SqlCursor& cursor, int depth) {
  const SqlToken& first = cursor.Peek();
  if (first.is_string) return {SqlExpression::kString, cursor.TakeText()};
  if (!first.keyword.empty() && std::ranges::all_of(first.keyword, absl::ascii_isdigit)) {
    return {SqlExpression::kNumber, cursor.TakeText()};
  }
  if (first.is_name && cursor.Peek(1).keyword == "(") return TakeCall(cursor, depth);
  const std::vector<std::string> parts = cursor.TakeDottedName();
  if (parts.empty()) throw UnsupportedSql();
  return {SqlExpression::kColumn, parts.back(), {}, parts.size() > 1 ? parts.end()[-2] : ""};
}

SqlExpression TakeExpression(SqlCursor& cursor, int depth) {
  if (depth > kMaxSqlDepth) throw UnsupportedSql();
  SqlExpression value = TakeOperand(cursor, depth);
  while (cursor.Take("[")) {
    if (!cursor.Peek().is_string || ++depth > kMaxSqlDepth) throw UnsupportedSql();
    SqlExpression field{SqlExpression::kField, cursor.TakeText()};
    field.arguments.push_back(std::move(value));
    value = std::move(field);
    cursor.Expect("]");
  }
  return value;
}

// Up to the end, or to the bracket that closes the subquery.
void SkipCondition(SqlCursor& cursor) {
  for (int open = 0; !cursor.AtEnd() && (open > 0 || cursor.Peek().keyword != ")"); cursor.Skip()) {
    if (cursor.Peek().keyword == "(") ++open;
    if (cursor.Peek().keyword == ")") --open;
  }
}

Selection TakeSelection(SqlCursor& cursor, int depth) {
  if (depth > kMaxSqlDepth) throw UnsupportedSql();
  cursor.Expect("select");
  std::vector<SelectedColumn> columns;
  do {
    SqlExpression value = TakeExpression(cursor, 0);
    std::string name = cursor.TakeAlias(value.kind == SqlExpression::kColumn ? value.text : "");
    if (name.empty()) throw UnsupportedSql();
    columns.push_back({std::move(value), std::move(name)});
  } while (cursor.Take(","));

  cursor.Expect("from");
  Selection selection;
  if (cursor.Take("(")) {
    selection = TakeSelection(cursor, depth + 1);
    cursor.Expect(")");
  } else if (cursor.TakeDottedName().empty()) {
    throw UnsupportedSql();
  }
  cursor.TakeAlias("");
  if (cursor.Take("where")) SkipCondition(cursor);
  selection.push_back(std::move(columns));
  return selection;
}

}  // namespace

std::optional<Selection> ParseSelection(const std::vector<SqlToken>& tokens) {
  try {
    SqlCursor cursor(tokens);
    Selection selection = TakeSelection(cursor, 0);
    if (!cursor.AtEnd()) return std::nullopt;
    return selection;
  } catch (const UnsupportedSql&) {
    return std::nullopt;
  }
}

}  // namespace ampsim
