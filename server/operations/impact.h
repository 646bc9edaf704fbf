// What a destructive call would break or strand. Each function only reads, and names nothing that
// the caller may not read. Called again with the same loader, it looks for what has changed.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "server/amp/revisions.h"
#include "server/inventory/loader.h"

namespace ampgw::operations {

Task<v1::Impact> ImpactOfDeletingVersion(inventory::Loader& loader, amp::Upstream upstream,
                                         amp::DatasetRef version);
Task<v1::Impact> ImpactOfDeletingDataset(inventory::Loader& loader, amp::Upstream upstream,
                                         amp::DatasetRef dataset);
// Of giving `version` this manifest.
Task<v1::Impact> ImpactOfReplacing(inventory::Loader& loader, amp::Upstream upstream,
                                   amp::DatasetRef version, std::string manifest_json);
// The table's dataset has a hash.
Task<v1::Impact> ImpactOfDeactivating(inventory::Loader& loader, amp::Upstream upstream,
                                      amp::TableRef table);
// What becomes of a removed revision's files.
enum class Files { kDeleted, kLeft };
Task<v1::Impact> ImpactOfRemovingRevision(inventory::Loader& loader, amp::Upstream upstream,
                                          int64_t id, Files files);

// What `[guards]` and the request say.
struct GuardOptions {
  bool protect_readers = true;
  bool validate_only = false;
  bool force = false;
};

// Runs one of the functions above within a part of the call's time. If that fails, the impact says
// that it is unknown. WOULD_BREAK if the write must not go ahead. With `validate_only`, a refusal
// that Amp is sure to give is the error.
Task<v1::Impact> AssessChange(amp::Upstream upstream, GuardOptions options,
                              std::function<Task<v1::Impact>(amp::Upstream)> assess);

// What `protect_readers` has against a change, for people. Empty if nothing.
std::string Objection(const v1::Impact& impact);

}  // namespace ampgw::operations
