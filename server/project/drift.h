// What a job that runs as the project says can still get wrong. It makes no request.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "server/inventory/tables.h"

namespace ampgw::project {

// Such as `table logs is gone`, if the manifest has had tables and no job is about to make them.
// Otherwise empty. `now` is on Amp's clock.
std::string LostTables(const inventory::Inventory& held, const std::string& hash, absl::Time now);

// Why only a new start of `job` gives readers what it should, or empty. `is_refilled` says
// whether a source's missing tables will be made anew.
std::string WhyStartAgain(const inventory::Inventory& held, const v1::Job& job, absl::Time now,
                          const std::function<bool(const std::string& hash)>& is_refilled);

// It has tables, and one that it reads is or will be made anew. A start before that one has caught
// up could take blocks from its readers.
bool ReadsRefilledTable(const inventory::Inventory& held, const std::string& hash);

// The datasets of the namespace that have an unsettled job and are not wanted.
std::vector<std::string> OtherDatasets(const inventory::Inventory& held, const std::string& ns,
                                       const std::set<std::string>& wanted);

}  // namespace ampgw::project
