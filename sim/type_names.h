#pragma once

#include <string>

#include "sim/json.h"
#include "sim/sql_tokens.h"

// The Arrow types, as manifests write them, that a query names in three notations. Each function
// throws UnsupportedSql for what it does not know.
namespace ampsim {

// As in CAST: `DECIMAL(38, 0)[]`.
Json TakeSqlType(SqlCursor& cursor);

// As in arrow_cast: `List(FixedSizeBinary(20))`.
Json ArrowTypeNamed(const std::string& text);

// What evm_decode_log gives for `Transfer(address indexed to, uint256 value)`. `element` is the
// name of a list's elements.
Json DecodedLogType(const std::string& signature, const std::string& element);

// A nullable field of a struct or list.
Json NestedField(const std::string& name, const Json& type);

}  // namespace ampsim
