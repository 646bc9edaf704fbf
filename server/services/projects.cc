// ProjectService.
#include <string>
#include <utility>
#include <vector>

#include "server/call/error.h"
#include "server/call/reasons.h"
#include "server/project/apply.h"
#include "server/project/data_checks.h"
#include "server/project/export.h"
#include "server/project/plan.h"
#include "server/project/retire.h"
#include "server/project/rollback.h"
#include "server/services/handlers.h"

namespace ampgw::services {
namespace {

constexpr auto OnProject = [](const auto& request) {
  return WithNamespace({Target::Routing::kOwner, request.controller()},
                       request.project().namespace_());
};

absl::StatusOr<Target> OnExportedNamespace(const v1::ExportProjectRequest& request) {
  return WithNamespace({Target::Routing::kOwner, request.controller()}, request.namespace_());
}

absl::StatusOr<Target> OnRetiredDataset(const v1::RetireDatasetRequest& request) {
  const bool whole = request.dataset().find('@') == std::string::npos;
  absl::StatusOr<Target> target =
      OnOwnedDataset(whole ? RevisionRule::kNone : RevisionRule::kRequired)(request);
  if (!target.ok()) return target;
  const std::string& revision = target->dataset.revision;
  if (revision != amp::kLatest && revision != amp::kDev) return target;
  return call::Error(absl::StatusCode::kInvalidArgument, reason::kInvalidName,
                     "name the version or the hash to retire, not latest or dev");
}

project::Rpcs RpcsOf(const Context& context) {
  return {context.upstream(), context.invoke, context.operation, context.gateway.hub,
          context.gateway.guards.query_grace};
}

template <typename Request>
project::PlanOptions PlanOptionsOf(const Context& context, const Request& request) {
  project::PlanOptions options{request.replace(),
                               request.prune(),
                               request.delete_data(),
                               {request.allow().begin(), request.allow().end()},
                               request.strict()};
  for (const Upstream& one :
       context.gateway.fleet.Some(context.call, "").value_or(std::vector<Upstream>())) {
    options.controllers.push_back(one.name());
  }
  return options;
}

template <typename Response, typename Request>
Task<Response> PlanAs(const Context& context, const Request& request,
                      project::PlanOptions options) {
  project::Planned planned =
      co_await Try(project::Plan(RpcsOf(context), request.project(), std::move(options)));
  Response response;
  *response.mutable_plan() = std::move(planned.plan);
  co_return response;
}

Task<v1::PlanProjectResponse> PlanProject(const Context& context,
                                          const v1::PlanProjectRequest& request) {
  return PlanAs<v1::PlanProjectResponse>(context, request, PlanOptionsOf(context, request));
}

Task<v1::CompileProjectResponse> CompileProject(const Context& context,
                                                const v1::CompileProjectRequest& request) {
  project::PlanOptions options = PlanOptionsOf(context, request);
  options.compile = true;
  return PlanAs<v1::CompileProjectResponse>(context, request, options);
}

Task<v1::GetProjectChecksResponse> GetProjectChecks(const Context& context,
                                                    const v1::GetProjectChecksRequest& request) {
  return project::PublishedChecks(context.upstream(), request.project());
}

Task<void> ApplyProject(const Context& context, const v1::ApplyProjectRequest& request) {
  return project::Apply(RpcsOf(context), request, PlanOptionsOf(context, request), context.send);
}

Task<v1::ExportProjectResponse> ExportProject(const Context& context,
                                              const v1::ExportProjectRequest& request) {
  if (request.roll_back().empty()) return project::Export(context.upstream(), request.namespace_());
  return project::ExportRollback(context.upstream(), request.namespace_(), request.roll_back());
}

Task<v1::RetireDatasetResponse> RetireDataset(const Context& context,
                                              const v1::RetireDatasetRequest& request) {
  return project::Retire(RpcsOf(context), context.target.dataset, request);
}

}  // namespace

std::vector<Method> ProjectMethods() {
  return {
      Rpc(kRead, Role::kReader, OnProject, PlanProject),
      Rpc(kWrite, Role::kOperator, OnProject, CompileProject),
      Rpc(kRead, Role::kReader, OnProject, GetProjectChecks),
      Rpc(kLongWrite, Role::kOperator, OnProject, ApplyProject),
      Rpc(kRead, Role::kReader, OnExportedNamespace, ExportProject),
      Rpc(kWrite, Role::kAdmin, OnRetiredDataset, RetireDataset),
  };
}

}  // namespace ampgw::services
