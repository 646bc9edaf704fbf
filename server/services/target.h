// The dataset that a request names, and the controller that it goes to.
#pragma once

#include "server/fleet/routing.h"
#include "server/services/handlers.h"

namespace ampgw::services {

struct DatasetTarget {
  Upstream upstream;
  DatasetRef dataset;
};

// Both take a request with `dataset` and `controller`.

template <typename Request>
Task<DatasetTarget> ReadTarget(Gateway& gateway, Call call, const Request& request,
                               fleet::Subject subject) {
  DatasetRef dataset = co_await Try(amp::ParseDataset(
      request.dataset(),
      subject == fleet::Subject::kVersions ? RevisionRule::kNone : RevisionRule::kLatestByDefault));
  Upstream upstream = co_await Try(
      fleet::RouteRead(gateway.fleet, std::move(call), request.controller(), dataset, subject));
  co_return DatasetTarget{std::move(upstream), std::move(dataset)};
}

template <typename Request>
Task<DatasetTarget> WriteTarget(Gateway& gateway, Call call, const Request& request,
                                RevisionRule rule) {
  DatasetRef dataset = co_await Try(amp::ParseDataset(request.dataset(), rule));
  Upstream upstream = co_await Try(gateway.fleet.Owner(call, request.controller(), dataset.ns));
  co_return DatasetTarget{std::move(upstream), std::move(dataset)};
}

// The same target with its revision resolved to a hash that belongs to it.
Task<DatasetTarget> Pinned(Task<DatasetTarget> named);

}  // namespace ampgw::services
