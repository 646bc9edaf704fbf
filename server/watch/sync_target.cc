#include "server/watch/sync_target.h"

#include "absl/strings/str_cat.h"
#include "server/amp/datasets.h"
#include "server/amp/jobs.h"
#include "server/amp/manifests.h"
#include "server/call/error.h"
#include "server/call/reasons.h"

namespace ampgw::watch {
namespace {

Task<amp::Shared<v1::Dataset>> DatasetOfJob(amp::Upstream upstream, int64_t id) {
  const v1::Job job = co_await Try(amp::GetJob(upstream, id));
  absl::StatusOr<amp::DatasetRef> pinned = amp::ParseDataset(
      absl::StrCat(job.dataset(), "@", job.manifest_hash()), amp::RevisionRule::kRequired);
  if (!amp::IsSyncJob(job) || !pinned.ok()) {
    co_return upstream.Error(absl::StatusCode::kInvalidArgument, reason::kInvalidRequest,
                             absl::StrCat("job ", id, " (kind ", call::Quoted(job.kind()),
                                          ") fills no tables: use the deploy's sync_job"));
  }
  // A hash's tables never change, so the cache will do, unless it predates the registration.
  auto dataset = co_await amp::Resolve(upstream, *pinned);
  if (!absl::IsNotFound(dataset.status())) co_return dataset;
  co_return co_await amp::Resolve(upstream.Fresh(), *pinned);
}

// Older releases report no network with a range, so only the manifest can expose a wrong one.
Task<void> CheckNetwork(amp::Upstream upstream, amp::DatasetRef pinned, std::string network) {
  const auto manifest = co_await Try(amp::ManifestOf(upstream, pinned));
  const json::Document document =
      co_await Try(upstream.ParseDocument("manifest", manifest->json()));
  const std::string declared = document.root()["network"].StringOrEmpty();
  if (declared.empty() || declared == network) co_return absl::OkStatus();
  co_return call::InvalidRequest(absl::StrCat(pinned.Dataset(), " is on the network ",
                                              call::Quoted(declared), ", not ",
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
  if (!request.network().empty() && dataset->kind() != amp::kDerivedKind) {
    co_await Try(CheckNetwork(upstream, amp::PinnedRef(*dataset), request.network()));
  }
  co_return dataset;
}

}  // namespace ampgw::watch
