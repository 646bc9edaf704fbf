// A table for each event of a contract. What this makes never changes once released: other SQL has
// another hash, and would sync a whole chain again.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "server/project/definition/findings.h"

namespace ampgw::project {

// By table, its columns of numbers that are text.
using TextNumbers = std::map<std::string, std::set<std::string>>;

// Each table's SQL, which reads `alias.logs`. Unset after an error. Warns of what it leaves out.
// `dataset` is `namespace/name`, and `alias` is valid.
std::optional<std::map<std::string, std::string>> EventTables(const v1::ProjectEvents& events,
                                                              const std::string& alias,
                                                              absl::string_view dataset,
                                                              Findings& findings,
                                                              TextNumbers* text_numbers = nullptr);

}  // namespace ampgw::project
