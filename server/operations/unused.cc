#include "server/operations/unused.h"

#include "server/fleet/fan_out.h"
#include "server/inventory/loader.h"
#include "server/inventory/readers.h"

namespace ampgw::operations {

Task<void> MarkUnused(amp::Upstream upstream, std::vector<v1::Revision>& revisions) {
  std::vector<v1::Revision*> doubtful;
  std::vector<amp::DatasetRef> makers;
  for (v1::Revision& revision : revisions) {
    if (revision.active() && !revision.versions().empty()) {
      revision.set_unused(false);
    } else if (amp::IsHash(revision.metadata().manifest_hash())) {
      doubtful.push_back(&revision);
      makers.push_back(amp::MadeFor(revision));
    }
  }
  if (doubtful.empty()) co_return absl::OkStatus();

  const call::Subcall part = fleet::FollowUp(upstream, fleet::Patience::kHalf);
  upstream = upstream.With(part.call());
  inventory::Loader loader;
  co_await Try(loader.ReadTables(upstream));
  co_await Try(loader.ReadDatasets(upstream, makers));
  co_await Try(loader.ReadReaders(upstream));
  co_await Try(loader.ReadUnlistedHolders(upstream, makers));
  for (v1::Revision* revision : doubtful) {
    revision->set_unused(inventory::IsUnused(loader.held(), *revision));
  }
  co_return absl::OkStatus();
}

}  // namespace ampgw::operations
