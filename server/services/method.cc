#include "server/services/method.h"

#include <algorithm>
#include "absl/strings/strip.h"
#include "google/protobuf/descriptor.pb.h"
#include "server/amp/datasets.h"
#include "server/auth/rights.h"
#include "server/fleet/fan_out.h"
#include "server/operations/rights.h"
#include "server/services/handlers.h"

namespace ampgw::services {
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

const Method& MethodOf(const google::protobuf::Message& request) {
  return *std::find_if(AllMethods().begin(), AllMethods().end(), [&request](const Method& method) {
    return method.descriptor->input_type() == request.GetDescriptor();
  });
}

const google::protobuf::MethodDescriptor* DescriptorOf(const google::protobuf::Message& request) {
  // Each file has one service, and each request is named after its RPC.
  const google::protobuf::Descriptor& type = *request.GetDescriptor();
  return type.file()->service(0)->FindMethodByName(
      std::string(absl::StripSuffix(type.name(), "Request")));
}

Task<std::string> HashBefore(const Context& context, DatasetRef dataset) {
  if (dataset.revision.empty()) dataset.revision = std::string(amp::kDev);
  const call::Subcall bounded = fleet::FollowUp(context.upstream(), fleet::Patience::kHalf);
  co_return (co_await amp::HashOfVersion(context.upstream().With(bounded.call()), dataset))
      .value_or("");
}

Task<bool> MaySeeDetails(const Context& context) {
  if (!auth::HasRoleAnywhere(context.call.caller(), Role::kOperator)) co_return false;
  co_return (co_await operations::RequireJobRole(context.upstream(), context.target.id,
                                                 Role::kOperator, "detail_json"))
      .ok();
}

Task<DatasetRef> Pinned(const Context& context) {
  co_return amp::PinnedRef(*co_await Try(amp::Resolve(context.upstream(), context.target.dataset)));
}

}  // namespace ampgw::services
