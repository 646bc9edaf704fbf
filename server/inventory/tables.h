// Which tables a manifest should have, and which of its sources' its job needs.
#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>

#include "server/amp/revisions.h"
#include "server/inventory/inventory.h"

namespace ampgw::inventory {

// Those that its job fills. Empty for a static dataset, and if its content has not been read.
std::set<std::string> TablesOf(const Entry& entry);

// Those of them that have no active revision, so that queries fail. Empty if that is not known.
std::set<std::string> MissingTables(const Inventory& held, const std::string& hash);

// The table's newest revision that is active, or that is not. Null if there is none.
const v1::Revision* FindRevision(const Entry& entry, const std::string& table, bool active);

// Whether the job has yet to start, or has only just done so. A start makes the missing tables; a
// job that runs does not. `now` is on Amp's clock.
bool IsAboutToMakeTables(const Inventory& held, const v1::Job& job, absl::Time now);

// A table that the manifest's job reads, and that `fits`: one that its SQL names, or the blocks of
// a raw ancestor.
using TableTest = std::function<bool(const std::string& hash, const std::string& table)>;
std::optional<amp::TableRef> FindSourceTable(const Inventory& held, const std::string& hash,
                                             const TableTest& fits);

// One that has no active revision.
std::optional<amp::TableRef> FindMissingSource(const Inventory& held, const std::string& hash);

// One that was made anew after this RUNNING job started. The job reads the old one until it or its
// worker is restarted, and only the first shows.
std::optional<amp::TableRef> FindRebuiltSource(const Inventory& held, const v1::Job& job);

}  // namespace ampgw::inventory
