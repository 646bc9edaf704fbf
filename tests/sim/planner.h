#pragma once

#include <map>
#include <string>

#include "tests/sim/catalog.h"
#include "tests/sim/features.h"
#include "tests/sim/json.h"
#include "tests/sim/manifest.h"

namespace ampsim {

// The fields of each table that `query.sql` defines over `query.dependencies`. SQL beyond a plain
// column list yields the table's entry in `query.fields`, or else 501 SIM_UNSUPPORTED_SQL.
// Throws ApiError with the codes of POST /schema.
std::map<std::string, Json> PlanTables(const Manifest& query, const Catalog& catalog,
                                       const Features& features);

}  // namespace ampsim
