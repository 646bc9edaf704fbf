#pragma once

#include <optional>
#include <string>
#include <vector>

namespace ampsim {

struct TableReference {
  std::string schema;  // A dependency's alias, "self", or "public" when the query names none.
  std::string table;
  bool has_catalog = false;
};

struct SelectedColumn {
  std::string source;  // "*" for all.
  std::string name;
};

// What can be told about a query from its words alone: there is no SQL engine here.
struct QueryOutline {
  std::string syntax_error;
  std::string non_incremental_operation;
  std::vector<TableReference> tables;
  // Set only for "SELECT plain columns FROM one table [WHERE anything]".
  std::optional<std::vector<SelectedColumn>> columns;
};

QueryOutline OutlineQuery(const std::string& sql);

}  // namespace ampsim
