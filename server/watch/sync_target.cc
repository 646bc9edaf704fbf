#include "server/watch/sync_target.h"

#include <set>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/amp/datasets.h"
#include "server/amp/jobs.h"
#include "server/amp/manifests.h"
#include "server/call/error.h"
#include "server/call/reasons.h"

namespace ampgw::watch {
namespace {

Task<amp::Shared<v1::Dataset>> DatasetOfJob(amp::Upstream upstream, int64_t id) {
  const v1::Job job = co_await Try(amp::GetJob(upstream, id));
  const absl::StatusOr<amp::DatasetRef> pinned = amp::PinnedRefOf(job);
  if (!amp::IsSyncJob(job) || !pinned.ok()) {
    co_return upstream.Error(absl::StatusCode::kInvalidArgument, reason::kInvalidRequest,
                             absl::StrCat("job ", id, " (kind ", call::Quoted(job.kind()),
                                          ") fills no tables: use the deploy's sync_job"));
  }
  // A hash's tables never change, so the cache will do, unless it predates the registration.
  auto dataset = co_await amp::ResolveForJob(upstream, *pinned);
  if (!absl::IsNotFound(dataset.status())) co_return dataset;
  co_return co_await amp::ResolveForJob(upstream.Fresh(), *pinned);
}

// The networks of the raw datasets that a dataset is or reads. Empty if they cannot all be known.
Task<std::set<std::string>> NetworksOf(amp::Upstream upstream, amp::DatasetRef pinned) {
  std::set<std::string> networks;
  std::set<std::string> seen = {pinned.revision};
  for (std::vector<amp::DatasetRef> pending = {std::move(pinned)}; !pending.empty();) {
    const auto manifest = co_await Try(amp::ManifestOf(upstream, pending.back()));
    pending.pop_back();
    if (!manifest->network.empty()) networks.insert(manifest->network);
    for (const auto& [alias, reference] : manifest->dependencies) {
      const auto source = co_await amp::Resolve(
          upstream, co_await Try(amp::ParseDataset(reference, amp::RevisionRule::kRequired)));
      if (absl::IsNotFound(source.status())) co_return std::set<std::string>();
      const amp::DatasetRef next = amp::PinnedRef(*co_await Try(source));
      if (seen.insert(next.revision).second) pending.push_back(next);
    }
  }
  co_return networks;
}

// Older releases report no network with a range, so only the manifests can expose a wrong one.
Task<void> CheckNetwork(amp::Upstream upstream, amp::DatasetRef pinned, std::string network) {
  const std::set<std::string> networks = co_await Try(NetworksOf(std::move(upstream), pinned));
  if (networks.empty() || networks.contains(network)) co_return absl::OkStatus();
  co_return call::InvalidRequest(absl::StrCat(pinned.Dataset(), " is on the network \"",
                                              absl::StrJoin(networks, "\" and \""), "\", not ",
                                              call::Quoted(network)));
}

}  // namespace

Task<amp::Shared<v1::Dataset>> ResolveSyncTarget(amp::Upstream upstream,
                                                 const v1::WatchSyncRequest& request) {
  amp::Shared<v1::Dataset> dataset;
  if (request.has_sync_job()) {
    dataset = co_await Try(DatasetOfJob(upstream, request.sync_job().id()));
  } else {
    const amp::DatasetRef named =
        co_await Try(amp::ParseDataset(request.dataset(), amp::RevisionRule::kLatestByDefault));
    dataset = co_await Try(amp::Resolve(upstream.Fresh(), named));
  }
  if (!request.network().empty()) {
    co_await Try(CheckNetwork(upstream, amp::PinnedRef(*dataset), request.network()));
  }
  co_return dataset;
}

}  // namespace ampgw::watch
