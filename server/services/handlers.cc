#include "server/services/handlers.h"

#include <utility>

#include "server/amp/datasets.h"

namespace ampgw::services {

Task<DatasetRef> Pinned(const Context& context) {
  co_return amp::PinnedRef(*co_await Try(amp::Resolve(context.upstream(), context.target.dataset)));
}

const std::vector<Method>& AllMethods() {
  static const std::vector<Method> all = [] {
    std::vector<Method> methods;
    for (const auto group :
         {ConfigMapMethods, DatasetMethods, DeployMethods, FleetMethods, JobMethods,
          ManifestMethods, ProgressMethods, ProjectMethods, ProviderMethods, RegisterMethods,
          TableMethods, WatchMethods, WhoAmIMethods}) {
      for (Method& method : group()) methods.push_back(std::move(method));
    }
    return methods;
  }();
  return all;
}

}  // namespace ampgw::services
