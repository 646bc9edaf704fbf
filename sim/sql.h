#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sim/selection.h"

namespace ampsim {

struct TableReference {
  std::string schema;  // A dependency's alias, "self", or "public" when the query names none.
  std::string table;
  bool has_catalog = false;
};

// What can be told about a query from its words alone: there is no SQL engine here.
struct QueryOutline {
  std::string syntax_error;
  std::string non_incremental_operation;
  std::vector<TableReference> tables;
  std::optional<Selection> selection;
};

QueryOutline OutlineQuery(const std::string& sql);

}  // namespace ampsim
