// TableService, and the restores of DatasetService, which also work on table revisions.
#include "server/amp/datasets.h"
#include "server/amp/revisions.h"
#include "server/call/error.h"
#include "server/services/lists.h"
#include "server/services/target.h"

namespace ampgw::services {
namespace {

// The controller of a request that has `controller` and `id`.
template <typename Request>
absl::StatusOr<Upstream> ControllerOfId(Gateway& gateway, const Call& call,
                                        const Request& request) {
  if (const absl::Status id = amp::CheckId("id", request.id()); !id.ok()) return id;
  return gateway.fleet.One(call, request.controller());
}

// The table of a request that has `dataset` and `table_name`.
template <typename Request>
Task<amp::TableRef> TableOf(Upstream upstream, const Request& request) {
  const DatasetRef dataset =
      co_await Try(amp::ParseDataset(request.dataset(), RevisionRule::kRequired));
  co_await Try(amp::CheckTableName(request.table_name()));
  // Amp would take any stored hash for this dataset's.
  if (amp::IsHash(dataset.revision)) co_await Try(amp::Resolve(std::move(upstream), dataset));
  co_return amp::TableRef{dataset, request.table_name()};
}

Task<Rows> RevisionRows(const v1::ListRevisionsRequest& request, Upstream upstream, Window window) {
  const amp::RevisionQuery query{
      .active = request.has_active() ? std::optional(request.active()) : std::nullopt,
      .before_id = window.BeforeId(),
      .limit = static_cast<int>(window.limit)};
  co_return fleet::RowsIn(
      window, co_await Try(amp::ListRevisions(std::move(upstream), query)),
      [](const v1::Revision& revision) { return fleet::DescendingKey(revision.id()); });
}

Task<Wire> ListRevisions(Gateway& gateway, Call call, const v1::ListRevisionsRequest& request) {
  return ListFleet(gateway, std::move(call), request, Order::kByController, RevisionRows);
}

Task<v1::GetRevisionResponse> GetRevision(Gateway& gateway, Call call,
                                          const v1::GetRevisionRequest& request) {
  const Upstream upstream = co_await Try(ControllerOfId(gateway, call, request));
  v1::GetRevisionResponse response;
  *response.mutable_revision() = co_await Try(amp::GetRevision(upstream, request.id()));
  co_return response;
}

Task<v1::GetFileResponse> GetFile(Gateway& gateway, Call call, const v1::GetFileRequest& request) {
  const Upstream upstream = co_await Try(ControllerOfId(gateway, call, request));
  v1::GetFileResponse response;
  *response.mutable_file() = co_await Try(amp::GetFile(upstream, request.id()));
  co_return response;
}

Task<v1::CreateRevisionResponse> CreateRevision(Gateway& gateway, Call call,
                                                const v1::CreateRevisionRequest& request) {
  const Upstream upstream = co_await Try(gateway.fleet.One(call, request.controller()));
  if (request.path().empty()) co_return call::InvalidRequest("path is required");
  const amp::TableRef table = co_await Try(TableOf(upstream, request));
  v1::CreateRevisionResponse response;
  response.set_controller(upstream.name());
  response.set_location_id(co_await Try(amp::CreateRevision(upstream, table, request.path())));
  co_return response;
}

Task<void> ActivateRevision(Gateway& gateway, Call call,
                            const v1::ActivateRevisionRequest& request) {
  const Upstream upstream = co_await Try(ControllerOfId(gateway, call, request));
  co_return co_await amp::ActivateRevision(upstream, request.id(),
                                           co_await Try(TableOf(upstream, request)));
}

Task<void> DeactivateRevision(Gateway& gateway, Call call,
                              const v1::DeactivateRevisionRequest& request) {
  const Upstream upstream = co_await Try(gateway.fleet.One(call, request.controller()));
  co_return co_await amp::DeactivateRevision(upstream, co_await Try(TableOf(upstream, request)));
}

Task<v1::PruneRevisionResponse> PruneRevision(Gateway& gateway, Call call,
                                              const v1::PruneRevisionRequest& request) {
  co_return co_await amp::PruneRevision(co_await Try(ControllerOfId(gateway, call, request)),
                                        request);
}

Task<v1::TruncateRevisionResponse> TruncateRevision(Gateway& gateway, Call call,
                                                    const v1::TruncateRevisionRequest& request) {
  if (request.has_concurrency() && request.concurrency() == 0) {
    co_return call::InvalidRequest("concurrency must be at least 1");
  }
  co_return co_await amp::TruncateRevision(co_await Try(ControllerOfId(gateway, call, request)),
                                           request);
}

Task<v1::RestoreRevisionResponse> RestoreRevision(Gateway& gateway, Call call,
                                                  const v1::RestoreRevisionRequest& request) {
  co_return co_await amp::RestoreRevision(co_await Try(ControllerOfId(gateway, call, request)),
                                          request.id());
}

Task<void> DeleteRevision(Gateway& gateway, Call call, const v1::DeleteRevisionRequest& request) {
  co_return co_await amp::DeleteRevision(co_await Try(ControllerOfId(gateway, call, request)),
                                         request.id());
}

Task<v1::RestoreDatasetResponse> RestoreDataset(Gateway& gateway, Call call,
                                                const v1::RestoreDatasetRequest& request) {
  const auto [upstream, pinned] =
      co_await Try(Pinned(WriteTarget(gateway, std::move(call), request, RevisionRule::kRequired)));
  co_return co_await amp::RestoreDataset(upstream, pinned);
}

Task<void> RestoreTable(Gateway& gateway, Call call, const v1::RestoreTableRequest& request) {
  const DatasetTarget target =
      co_await Try(WriteTarget(gateway, std::move(call), request, RevisionRule::kRequired));
  std::optional<int64_t> location_id;
  if (request.has_location_id()) {
    co_await Try(amp::CheckId("location_id", request.location_id()));
    location_id = request.location_id();
  }
  const amp::TableRef table = co_await Try(TableOf(target.upstream, request));
  co_return co_await amp::RestoreTable(target.upstream, table, location_id);
}

}  // namespace

std::vector<Method> TableMethods() {
  return {
      Rpc(Role::kReader, ListRevisions),   Rpc(Role::kReader, GetRevision),
      Rpc(Role::kReader, GetFile),         Rpc(Role::kAdmin, CreateRevision),
      Rpc(Role::kAdmin, ActivateRevision), Rpc(Role::kAdmin, DeactivateRevision),
      Rpc(Role::kAdmin, PruneRevision),    Rpc(Role::kAdmin, TruncateRevision),
      Rpc(Role::kAdmin, RestoreRevision),  Rpc(Role::kAdmin, DeleteRevision),
      Rpc(Role::kAdmin, RestoreDataset),   Rpc(Role::kAdmin, RestoreTable),
  };
}

}  // namespace ampgw::services
