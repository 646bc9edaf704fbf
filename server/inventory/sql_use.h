// What a derived dataset's SQL uses, as far as its words show. Only Amp can plan a query, and only
// against what is registered, so this errs towards "uses": it does not know which table a bare
// column name belongs to, and SQL that it cannot read uses everything.
#pragma once

#include <optional>
#include <set>
#include <string>

#include "amp/gateway/v1/dataset_service.pb.h"
#include "server/amp/rules/content.h"
#include "server/amp/upstream.h"

namespace ampgw::inventory {

// Each `alias.table`, or whatever else looks like one, in lower case. Unset if it cannot be read.
using QualifiedName = std::pair<std::string, std::string>;
std::optional<std::set<QualifiedName>> QualifiedNamesIn(absl::string_view sql);

// Each `table` for which the SQL names `alias.table`, in lower case. Unset if it cannot be read.
std::optional<std::set<std::string>> TablesNamedIn(absl::string_view sql, const std::string& alias);
// Whether a query names `alias.table`.
bool ReadsTable(const amp::Content& reader, const std::string& alias, const std::string& table);
// Whether such a query also names the column, or passes it on through a `*`.
bool UsesColumn(const v1::DescribeDatasetResponse& reader, const std::string& alias,
                const std::string& table, const std::string& column);

}  // namespace ampgw::inventory
