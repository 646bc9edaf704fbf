#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "amp/gateway/options.h"
#include "amp/gateway/v1/dataset_service.pb.h"

namespace amp::gateway {

struct CatalogOptions {
  // Hears of each change, the snapshot's too, after lookups show it. It runs on the catalog's
  // thread, which reads nothing meanwhile. It may use or close the catalog, but not destroy it.
  std::function<void(const v1::DatasetChange&)> on_change;
  // Limits only the start.
  absl::Duration timeout = absl::Minutes(1);
  // These two are for the watch, as in `CallOptions`.
  ReconnectOptions reconnect;
  std::map<std::string, std::string> metadata;
};

// What a reference stands for.
struct Resolution {
  std::string controller;
  // `namespace/name@hash`.
  std::string dataset;
  // For `latest` or a hash, the highest version that holds it, if any does.
  std::string version;
  std::string manifest_hash;
};

// A local copy of every dataset's versions, which a watch keeps current. Its lookups make no
// request, and many threads may share it. An empty `controller` means all of them.
//
// Once the watch has ended for good, every lookup gives its error. After `Close`, that is
// CATALOG_CLOSED.
class Catalog {
 public:
  // Closes it, and waits for its thread.
  virtual ~Catalog() = default;

  // Takes `namespace/name`, with `@latest` (the default), a version or a hash. If several
  // controllers agree on it, it gives the first by name. Its errors have these reasons:
  //
  //   INVALID_REQUEST      The reference is malformed.
  //   NOT_IN_CATALOG       The catalog cannot know, as with `@dev`. Use GetDataset.
  //   AMBIGUOUS_DATASET    The controllers differ. Name one.
  //   DATASET_NOT_FOUND    There is no such dataset or version.
  //   CATALOG_NOT_CURRENT  The catalog lacks it, but may have missed it.
  virtual absl::StatusOr<Resolution> Resolve(absl::string_view reference,
                                             absl::string_view controller = {}) const = 0;
  // The state of `namespace/name`. It is ambiguous whenever several controllers hold the dataset.
  virtual absl::StatusOr<v1::DatasetState> Get(absl::string_view dataset,
                                               absl::string_view controller = {}) const = 0;
  // By namespace, name and controller.
  virtual absl::StatusOr<std::vector<v1::DatasetState>> Datasets() const = 0;

  // Whether the stream is connected, and last showed the controller caught up with no outage.
  virtual bool IsCurrent(absl::string_view controller = {}) const = 0;
  // The time since a response last showed that, or infinity. It stays below the gateway's heartbeat
  // interval when all is well, and grows through an outage.
  virtual absl::Duration Age(absl::string_view controller = {}) const = 0;

  virtual void Close() = 0;
};

}  // namespace amp::gateway
