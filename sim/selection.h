#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sim/json.h"
#include "sim/sql_tokens.h"

namespace ampsim {

struct SqlExpression {
  enum Kind { kColumn, kString, kNumber, kCall, kField, kCast, kTryCast };

  Kind kind;
  // A literal, or the name of a column, function or struct's field. The column "*" is all of them.
  std::string text;
  std::vector<SqlExpression> arguments = {};
  // What stands before the dot in a column's name.
  std::string qualifier = {};
  // Of a cast.
  Json type = {};
};

struct SelectedColumn {
  SqlExpression value;
  std::string name;
};

// "SELECT columns FROM source [WHERE anything]", where the source is one table or another such
// query. It has the columns of each SELECT, the innermost first.
using Selection = std::vector<std::vector<SelectedColumn>>;

// Nothing for any other query, for operators, and for a computed column that has no alias.
std::optional<Selection> ParseSelection(const std::vector<SqlToken>& tokens);

}  // namespace ampsim
