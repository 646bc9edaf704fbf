#pragma once

#include <map>
#include <string>

#include "sim/catalog.h"
#include "sim/features.h"
#include "sim/json.h"
#include "sim/manifest.h"

namespace ampsim {

// The fields of each table that `query.sql` defines over `query.dependencies`. SQL beyond a
// Selection yields the table's entry in `query.fields`, or else 501 SIM_UNSUPPORTED_SQL.
// Throws ApiError with the codes of POST /schema.
std::map<std::string, Json> PlanTables(const Manifest& query, const Catalog& catalog,
                                       const Features& features);

}  // namespace ampsim
