#include "server/services/method.h"

#include "absl/strings/strip.h"
#include "google/protobuf/descriptor.pb.h"
#include "server/amp/datasets.h"
#include "server/services/handlers.h"

namespace ampgw::services {
const std::vector<Method>& AllMethods() {
  static const std::vector<Method> all = [] {
    std::vector<Method> methods;
    for (const auto group : {ConfigMapMethods, DatasetMethods, DeployMethods, FleetMethods,
                             JobMethods, ManifestMethods, ProgressMethods, ProviderMethods,
                             RegisterMethods, TableMethods, WatchMethods}) {
      for (Method& method : group()) methods.push_back(std::move(method));
    }
    return methods;
  }();
  return all;
}

const google::protobuf::MethodDescriptor* DescriptorOf(const google::protobuf::Message& request) {
  // Each file has one service, and each request is named after its RPC.
  const google::protobuf::Descriptor& type = *request.GetDescriptor();
  return type.file()->service(0)->FindMethodByName(
      std::string(absl::StripSuffix(type.name(), "Request")));
}

Task<DatasetRef> Pinned(const Context& context) {
  co_return amp::PinnedRef(*co_await Try(amp::Resolve(context.upstream(), context.target.dataset)));
}

}  // namespace ampgw::services
