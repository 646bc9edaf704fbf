#include "server/services/handlers.h"

#include <utility>

#include "server/amp/datasets.h"
#include "server/call/error.h"
#include "server/call/proto_time.h"

namespace ampgw::services {

Task<DatasetRef> Pinned(const Context& context) {
  co_return amp::PinnedRef(*co_await Try(amp::Resolve(context.upstream(), context.target.dataset)));
}

absl::StatusOr<absl::Duration> DurationIn(const google::protobuf::Message& request,
                                          const std::string& name, absl::Duration if_unset) {
  const auto* field = request.GetDescriptor()->FindFieldByName(name);
  if (!request.GetReflection()->HasField(request, field)) return if_unset;
  const absl::Duration given = call::FromProto(static_cast<const google::protobuf::Duration&>(
      request.GetReflection()->GetMessage(request, field)));
  if (given < absl::ZeroDuration()) return call::InvalidRequest(name + " must not be negative");
  return given;
}

const std::vector<Method>& AllMethods() {
  static const std::vector<Method> all = [] {
    std::vector<Method> methods;
    for (const auto group :
         {ConfigMapMethods, DatasetMethods, DeployMethods, FleetMethods, HealthMethods, JobMethods,
          ManifestMethods, ProgressMethods, ProjectMethods, ProviderMethods, RegisterMethods,
          TableMethods, WatchMethods, WhoAmIMethods}) {
      for (Method& method : group()) methods.push_back(std::move(method));
    }
    return methods;
  }();
  return all;
}

}  // namespace ampgw::services
