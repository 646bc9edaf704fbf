// The thread and the lock around a CatalogIndex.

#include <mutex>
#include <thread>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "amp/gateway/client.h"
#include "client/lib/catalog_index.h"
#include "client/lib/error_details.h"

namespace amp::gateway {
namespace {

class WatchedCatalog final : public Catalog {
 public:
  WatchedCatalog(const Client& client, const v1::WatchDatasetsRequest& request,
                 CatalogOptions options)
      : options_(std::move(options)),
        index_(request),
        thread_(&WatchedCatalog::Follow, this, client, request) {}

  ~WatchedCatalog() override {
    Close();
    thread_.join();
  }

  absl::Status AwaitStart() const {
    const bool in_time = started_.WaitFor(options_.timeout);
    const std::lock_guard lock(mutex_);
    if (in_time) return ended_;
    return absl::DeadlineExceededError(absl::StrCat(
        "the catalog did not catch up", last_break_.ok() ? "" : ": ", last_break_.message()));
  }

  absl::StatusOr<Resolution> Resolve(absl::string_view reference,
                                     absl::string_view controller) const override {
    const std::lock_guard lock(mutex_);
    if (!ended_.ok()) return ended_;
    return index_.Resolve(reference, controller);
  }

  absl::StatusOr<v1::DatasetState> Get(absl::string_view dataset,
                                       absl::string_view controller) const override {
    const std::lock_guard lock(mutex_);
    if (!ended_.ok()) return ended_;
    return index_.Get(dataset, controller);
  }

  absl::StatusOr<std::vector<v1::DatasetState>> Datasets() const override {
    const std::lock_guard lock(mutex_);
    if (!ended_.ok()) return ended_;
    return index_.Datasets();
  }

  bool IsCurrent(absl::string_view controller) const override {
    const std::lock_guard lock(mutex_);
    return ended_.ok() && index_.IsCurrent(controller);
  }

  absl::Duration Age(absl::string_view controller) const override {
    const std::lock_guard lock(mutex_);
    return index_.Age(controller);
  }

  void Close() override {
    End(internal::ClientError(absl::StatusCode::kCancelled, "CATALOG_CLOSED",
                              "the catalog was closed"));
    closed_.Cancel();
  }

 private:
  void Follow(const Client& client, const v1::WatchDatasetsRequest& request) {
    CallOptions options;
    options.cancellation = &closed_;
    options.metadata = options_.metadata;
    options.reconnect = options_.reconnect;
    options.reconnect.on_retry = [this](const absl::Status& cause, absl::Duration delay) {
      NoteBreak(cause);
      return !options_.reconnect.on_retry || options_.reconnect.on_retry(cause, delay);
    };
    const absl::Status status = client.Watch(
        request, [this](const auto& response) { return Receive(response); }, options);
    End(status.ok() ? internal::ClientError(absl::StatusCode::kUnavailable, "CATALOG_NOT_CURRENT",
                                            "the gateway ended the catalog's stream")
                    : status);
    started_.Cancel();
  }

  bool Receive(const v1::WatchDatasetsResponse& response) {
    std::unique_lock lock(mutex_);
    const std::vector<v1::DatasetChange> deletions = index_.Apply(response);
    lock.unlock();
    const auto tell = [this](const v1::DatasetChange& change) {
      if (options_.on_change && !closed_.cancelled()) options_.on_change(change);
    };
    absl::c_for_each(response.changes(), tell);
    absl::c_for_each(deletions, tell);
    const auto settled = [](const auto& state) { return state.caught_up() || state.has_outage(); };
    if (absl::c_all_of(response.controllers(), settled)) started_.Cancel();
    return true;
  }

  void NoteBreak(const absl::Status& cause) {
    const std::lock_guard lock(mutex_);
    index_.NoteBreak();
    last_break_ = cause;
  }

  // The first cause stays.
  void End(const absl::Status& cause) {
    const std::lock_guard lock(mutex_);
    ended_.Update(cause);
  }

  const CatalogOptions options_;
  Cancellation closed_;
  // Serves as an event.
  Cancellation started_;
  // Not a shared one: with glibc's, busy readers would keep changes out.
  mutable std::mutex mutex_;
  internal::CatalogIndex index_;
  absl::Status last_break_;
  absl::Status ended_;
  std::thread thread_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Catalog>> Client::catalog(const v1::WatchDatasetsRequest& request,
                                                         CatalogOptions options) const {
  if (!request.known().empty())
    return absl::InvalidArgumentError("a catalog starts from a snapshot: leave `known` empty");
  auto catalog = std::make_unique<WatchedCatalog>(*this, request, std::move(options));
  if (absl::Status started = catalog->AwaitStart(); !started.ok()) return started;
  return catalog;
}

}  // namespace amp::gateway
