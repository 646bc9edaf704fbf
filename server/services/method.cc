#include "server/services/method.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "google/protobuf/descriptor.pb.h"
#include "server/call/error.h"
#include "server/call/reasons.h"
#include "server/services/audit.h"
#include "server/services/handlers.h"

namespace ampgw::services {
namespace {

using google::protobuf::Message;

constexpr int kMaxRepeatedSearches = 2;

absl::Status Admit(const Method& method, const Call& call, const std::string& bytes,
                   Message& request) {
  if (absl::Status role = RequireRole(call, method.role, method.descriptor->name()); !role.ok()) {
    // Only so that the audit line can say what was refused.
    if (method.is_write()) request.ParseFromString(bytes);
    return role;
  }
  if (!request.ParseFromString(bytes)) {
    request.Clear();
    return call::InvalidRequest(absl::StrCat("the request is not a valid ", request.GetTypeName()));
  }
  return absl::OkStatus();
}

}  // namespace

bool Method::is_write() const {
  return descriptor->options().idempotency_level() !=
         google::protobuf::MethodOptions::NO_SIDE_EFFECTS;
}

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

Method MethodFor(const Message& request, call::Role role) {
  // Each file has one service, and each request is named after its RPC.
  const google::protobuf::Descriptor& type = *request.GetDescriptor();
  Method method;
  method.descriptor = type.file()->service(0)->FindMethodByName(
      std::string(absl::StripSuffix(type.name(), "Request")));
  method.role = role;
  method.request_prototype = &request;
  return method;
}

Task<call::Wire> CallUnary(Gateway& gateway, const Method& method, Call call, std::string bytes) {
  const std::unique_ptr<Message> request(method.request_prototype->New());
  const absl::Status admitted = Admit(method, call, bytes, *request);
  // Nothing from the cache may decide a write.
  if (method.is_write()) call.fresh = call.for_write = true;
  absl::StatusOr<call::Wire> response;
  if (admitted.ok()) {
    response = co_await method.unary(gateway, call, *request);
  } else {
    response = admitted;
  }
  // The chosen holder's "not found" is older or newer than the search, and says nothing of the
  // rest.
  for (int repeats = 0; repeats < kMaxRepeatedSearches && absl::IsNotFound(response.status()) &&
                        std::exchange(call.report->other_holders, false);
       ++repeats) {
    response = co_await method.unary(gateway, call.Fresh(), *request);
  }
  if (method.is_write()) {
    call.report->cache.reset();
    Audit(call, *method.descriptor, *request, response.status());
  }
  co_return response;
}

Task<void> CallStream(Gateway& gateway, const Method& method, Call call, std::string bytes,
                      call::Send send) {
  const std::unique_ptr<Message> request(method.request_prototype->New());
  co_await Try(Admit(method, call, bytes, *request));
  co_return co_await method.stream(gateway, std::move(call), *request, std::move(send));
}

absl::Status RequireRole(const Call& call, call::Role role, absl::string_view what) {
  if (call.caller().role >= role) return absl::OkStatus();
  return call::Error(
      absl::StatusCode::kPermissionDenied, reason::kRoleRequired,
      absl::StrCat(what, " needs the role ", call::RoleName(role), ", and caller ",
                   call::Quoted(call.caller().name), " has ", call::RoleName(call.caller().role)));
}

}  // namespace ampgw::services
