#include "server/project/apply.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "server/async/when_all.h"
#include "server/call/error.h"
#include "server/call/proto_time.h"
#include "server/call/reasons.h"
#include "server/project/rollout.h"

namespace ampgw::project {
namespace {

// In a backfill, progress moves only every ten minutes.
constexpr absl::Duration kDefaultStallTimeout = absl::Minutes(30);
constexpr uint32_t kDefaultMaxFailures = 3;

absl::Status CheckApplyRequest(const v1::ApplyProjectRequest& request) {
  if (request.prune() && (request.no_wait() || request.no_publish())) {
    return call::InvalidRequest("prune follows publishing: leave out no_wait and no_publish");
  }
  if (request.has_stall_timeout() &&
      call::FromProto(request.stall_timeout()) <= absl::ZeroDuration()) {
    return call::InvalidRequest("stall_timeout must be positive");
  }
  return absl::OkStatus();
}

absl::Status CheckPlan(const amp::Upstream& upstream, const v1::ApplyProjectRequest& request,
                       const v1::ProjectPlan& plan) {
  if (plan.has_errors()) {
    const auto errors =
        std::count_if(plan.findings().begin(), plan.findings().end(),
                      [](const auto& one) { return one.severity() == v1::FINDING_SEVERITY_ERROR; });
    return call::Error(absl::StatusCode::kFailedPrecondition, reason::kProjectInvalid,
                       absl::StrCat("the plan has ", errors, errors == 1 ? " error" : " errors",
                                    ", so nothing was changed: ", Describe(plan.findings(0))));
  }
  if (!request.fingerprint().empty() && request.fingerprint() != plan.fingerprint()) {
    return upstream.Error(
        absl::StatusCode::kFailedPrecondition, reason::kPlanChanged,
        absl::StrCat("the plan is now ", plan.fingerprint(), ", not ",
                     call::Quoted(request.fingerprint()),
                     ": the project, the options or the controller have changed. Plan again"));
  }
  return CheckRights(upstream.call.caller(), plan);
}

}  // namespace

Task<void> Apply(Rpcs rpcs, const v1::ApplyProjectRequest& request, PlanOptions options,
                 call::Send send) {
  co_await Try(CheckApplyRequest(request));
  amp::Upstream& upstream = rpcs.upstream;
  // Hours of reading must not use the share of a controller that is kept for writes.
  upstream.call.for_write = false;
  Planned planned = co_await Try(Plan(rpcs, request.project(), options));
  {
    v1::ApplyProjectResponse first;
    *first.mutable_plan() = planned.plan;
    co_await Try(send({call::Serialize(first)}));
  }
  co_await Try(CheckPlan(upstream, request, planned.plan));

  Reporter reporter(upstream.scheduler());
  const WaitOptions waiting{
      request.has_stall_timeout() ? call::FromProto(request.stall_timeout()) : kDefaultStallTimeout,
      request.has_max_failures() ? request.max_failures() : kDefaultMaxFailures, options.allowed};
  Rollout rollout(rpcs, waiting, reporter, request, planned);
  std::vector<Task<void>> both;
  both.push_back(rollout.Run());
  both.push_back(reporter.Run(std::move(send), upstream.call.cancellation,
                              rpcs.hub.options().heartbeat_interval));
  const std::vector<absl::Status> outcomes = co_await Try(async::WhenAll(std::move(both)));
  co_return outcomes[0].ok() ? outcomes[1] : outcomes[0];
}

}  // namespace ampgw::project
