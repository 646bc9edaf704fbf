// Manifests of derived datasets, made from SQL. Each function checks the names in its queries, has
// Amp infer their schemas, and stores nothing.
#pragma once

#include <string>

#include "server/amp/schema.h"

namespace ampgw::operations {

Task<v1::AnalyzeSchemaResponse> AnalyzeQueries(amp::Upstream upstream, amp::Queries queries);
Task<std::string> BuildManifest(amp::Upstream upstream, amp::Queries queries);
// The manifest of `from` with more tables. It replaces none, and keeps its functions.
Task<std::string> ExtendManifest(amp::Upstream upstream, amp::DatasetRef from,
                                 amp::Queries queries);

}  // namespace ampgw::operations
