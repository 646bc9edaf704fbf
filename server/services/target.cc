#include "server/services/target.h"

#include "server/amp/datasets.h"

namespace ampgw::services {

Task<DatasetTarget> Pinned(Task<DatasetTarget> named) {
  DatasetTarget target = co_await Try(std::move(named));
  target.dataset = amp::PinnedRef(*co_await Try(amp::Resolve(target.upstream, target.dataset)));
  co_return target;
}

}  // namespace ampgw::services
