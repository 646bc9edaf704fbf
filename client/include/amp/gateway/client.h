#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "amp/gateway/catalog.h"
#include "amp/gateway/errors.h"
#include "amp/gateway/options.h"
#include "amp/gateway/pages.h"
#include "amp/gateway/rpcs.h"
#include "amp/gateway/transport.h"

namespace amp::gateway {

namespace internal {

// `kIncompleteList`, unless `unreachable` is empty or the options allow that.
absl::Status CheckComplete(const std::vector<v1::Unreachable>& unreachable,
                           const CallOptions& options);
// The same for a response. One that is no list is complete.
absl::Status CheckComplete(const google::protobuf::Message& list, const CallOptions& options);

}  // namespace internal

// Takes each response of a watch, heartbeats included, on the thread that called `Watch`. Returns
// false to end the watch with OK.
template <typename Response>
using Watcher = std::function<bool(const Response&)>;

// A client of amp-gateway. The type of a request chooses the RPC. Every method blocks, and is safe
// to call from many threads. Copies are cheap and share the connection. These headers do not
// include gRPC's.
class Client {
 public:
  // Checks `options`. The connection is made by the first call, and made again when it breaks.
  static absl::StatusOr<Client> Connect(const ConnectOptions& options);

  // A client over any transport, such as a `FakeTransport`.
  explicit Client(std::shared_ptr<Transport> transport) : transport_(std::move(transport)) {}

  // Calls any RPC that is not a stream. `Reason(status)` says why it failed.
  template <typename Request>
  absl::StatusOr<ResponseTo<Request>> Call(const Request& request,
                                           const CallOptions& options = {}) const {
    ResponseTo<Request> response;
    if (auto status = CallDynamic(request, response, options); !status.ok()) return status;
    return response;
  }

  // The pages of a `List...` RPC, from the request's `page_token` on.
  template <typename Request>
  PageRange<ResponseTo<Request>> Pages(Request request, CallOptions options = {}) const {
    return PageRange<ResponseTo<Request>>(
        [client = *this, request, options](const ResponseTo<Request>* previous) {
          Request next = request;
          if (previous != nullptr) next.set_page_token(previous->next_page_token());
          return client.Call(next, options);
        });
  }

  // Gives each page to `visit`. If a controller did not answer, it ends with `kIncompleteList`
  // after the last page, so a missing controller cannot pass for one with no rows.
  template <typename Request>
  absl::Status ForEachPage(const Request& request,
                           const std::function<void(const ResponseTo<Request>&)>& visit,
                           const CallOptions& options = {}) const {
    std::vector<v1::Unreachable> unreachable;
    for (const auto& page : Pages(request, options)) {
      if (!page.ok()) return page.status();
      unreachable.insert(unreachable.end(), page->unreachable().begin(), page->unreachable().end());
      visit(*page);
    }
    return internal::CheckComplete(unreachable, options);
  }

  // All pages as one response, or `kIncompleteList`. `options.cache_info` describes a stale page if
  // there was one, and otherwise the last.
  template <typename Request>
  absl::StatusOr<ResponseTo<Request>> ListAll(const Request& request,
                                              const CallOptions& options = {}) const {
    ResponseTo<Request> response;
    if (auto status = ListAllDynamic(request, response, options); !status.ok()) return status;
    return response;
  }

  // A watch runs until the gateway ends it, `watcher` returns false, or `options` end it. When the
  // stream breaks or misses its heartbeats, the watch reconnects with backoff.

  // Resumes by token, so each event arrives exactly once. OK means that the job has settled.
  absl::Status Watch(v1::WatchJobRequest request, const Watcher<v1::WatchJobResponse>& watcher,
                     const CallOptions& options = {}) const;
  // Resumes by token: it stays on its manifest, each event arrives once, and the limits go on
  // counting. OK means that the condition holds.
  absl::Status Watch(v1::WatchSyncRequest request, const Watcher<v1::WatchSyncResponse>& watcher,
                     const CallOptions& options = {}) const;
  // Resumes by token, so each event arrives once and no second snapshot does. Forget a controller's
  // jobs when its state has `reset`. Deletions from between two connections are not sent.
  absl::Status Watch(v1::WatchJobsRequest request, const Watcher<v1::WatchJobsResponse>& watcher,
                     const CallOptions& options = {}) const;
  // After a reconnection it gives only what differs from what `watcher` has been told. If that is
  // too much to tell the gateway, a controller's state has `reset`: forget its datasets, because a
  // new snapshot begins. Once it has told of a change, no read of this client gives the older
  // state.
  absl::Status Watch(const v1::WatchDatasetsRequest& request,
                     const Watcher<v1::WatchDatasetsResponse>& watcher,
                     const CallOptions& options = {}) const;

  // Starts a local copy of what `request` watches, and returns once each controller is caught up or
  // has an outage.
  absl::StatusOr<std::unique_ptr<Catalog>> catalog(const v1::WatchDatasetsRequest& request = {},
                                                   CatalogOptions options = {}) const;

  // What `Call` answers to the same requests, but over a watch, so it outlasts broken connections.
  absl::StatusOr<v1::WaitJobResponse> Wait(const v1::WaitJobRequest& request,
                                           const CallOptions& options = {}) const;
  absl::StatusOr<v1::WaitSyncResponse> Wait(const v1::WaitSyncRequest& request,
                                            const CallOptions& options = {}) const;

  // Applies a project, and gives each response to `observer`, which may be empty. OK means that
  // every step is done or was left out on request. It has no default timeout. If it is cut, it
  // reconnects like a watch, and takes no step that its first plan lacked.
  absl::Status Apply(v1::ApplyProjectRequest request,
                     const std::function<void(const v1::ApplyProjectResponse&)>& observer,
                     const CallOptions& options = {}) const;

  // Deploys once, then waits for that job's data. `wait` has the condition and the limits, and no
  // target. With no condition, a job that has an end must complete. `options.timeout` spans both.
  absl::StatusOr<v1::WaitSyncResponse> DeployAndWait(const v1::DeployDatasetRequest& deploy,
                                                     v1::WaitSyncRequest wait = {},
                                                     const CallOptions& options = {}) const;

  // `Call` and `ListAll` for tools that choose the RPC at run time. INVALID_ARGUMENT unless the two
  // messages are the request and the response of one such RPC.
  absl::Status CallDynamic(const google::protobuf::Message& request,
                           google::protobuf::Message& response,
                           const CallOptions& options = {}) const;
  absl::Status ListAllDynamic(const google::protobuf::Message& request,
                              google::protobuf::Message& response,
                              const CallOptions& options = {}) const;

 private:
  std::shared_ptr<Transport> transport_;
};

}  // namespace amp::gateway
