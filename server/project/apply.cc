#include "server/project/apply.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "server/async/when_all.h"
#include "server/call/error.h"
#include "server/call/proto_time.h"
#include "server/call/reasons.h"
#include "server/project/confirmed.h"
#include "server/project/data_checks.h"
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

// Shows the plan and checks it. The reader has its checkpoints before anything is written.
Task<void> Begin(const amp::Upstream& upstream, const v1::ApplyProjectRequest& request,
                 const PlanOptions& options, Planned& planned, Checkpoints& checkpoints,
                 const call::Send& send) {
  const v1::ProjectPlan& plan = planned.plan;
  v1::ApplyProjectResponse response;
  *response.mutable_plan() = plan;
  co_await Try(send({call::Serialize(response)}));
  co_await Try(CheckForErrors(plan));
  if (!request.fingerprint().empty() && request.fingerprint() != plan.fingerprint()) {
    co_return upstream.Error(
        absl::StatusCode::kFailedPrecondition, reason::kPlanChanged,
        absl::StrCat("the plan is now ", plan.fingerprint(), ", not ",
                     call::Quoted(request.fingerprint()),
                     ": the project, the options or the controller have changed. Plan again"));
  }
  co_await Try(CheckRights(upstream.call.caller(), plan));
  co_await Try(CheckGate(request, planned).CheckRequest());
  if (!plan.has_changes()) co_return absl::OkStatus();
  response.Clear();
  co_await Try(async::RunOffLoop(upstream.scheduler(), [&] {
    Confirm(planned, options, checkpoints);
    for (const auto& [key, fields] : checkpoints.all())
      checkpoints.SealInto(key, *response.mutable_checkpoints());
  }));
  co_return co_await send({call::Serialize(response)});
}

// Holds the plan to the confirmed one. Gives the steps that were done without the reader hearing.
Task<std::vector<v1::ProjectStep>> GoOn(const amp::Upstream& upstream,
                                        const v1::ApplyProjectRequest& request,
                                        const PlanOptions& options, Planned& planned,
                                        const call::Send& send) {
  absl::StatusOr<std::vector<v1::ProjectStep>> done;
  co_await Try(async::RunOffLoop(upstream.scheduler(), [&] {
    // The first plan had no error.
    done = planned.plan.has_errors()
               ? absl::FailedPreconditionError("a change has given its plan an error: " +
                                               Describe(planned.plan.findings(0)))
               : options.confirmed->Adopt(planned, options);
  }));
  if (!done.ok()) {
    co_return upstream.Error(
        absl::StatusCode::kFailedPrecondition, reason::kPlanChanged,
        absl::StrCat("the apply cannot go on, since ", done.status().message(), ". Plan again"));
  }
  co_await Try(CheckRights(upstream.call.caller(), planned.plan));
  co_await Try(CheckGate(request, planned).CheckRequest());
  // A client tells by this that a later error is not one of planning.
  co_await Try(send({call::Serialize(v1::ApplyProjectResponse())}));
  co_return done;
}

}  // namespace

Task<void> Apply(Rpcs rpcs, const v1::ApplyProjectRequest& request, PlanOptions options,
                 call::Send send) {
  co_await Try(CheckApplyRequest(request));
  amp::Upstream& upstream = rpcs.upstream;
  // Hours of reading must not use the share of a controller that is kept for writes.
  upstream.call.for_write = false;
  Checkpoints checkpoints = co_await Try(Checkpoints::Open(request.checkpoints()));
  std::optional<Confirmed> confirmed;
  if (!checkpoints.empty()) {
    confirmed = co_await Try(Confirmed::From(checkpoints));
    options.confirmed = &*confirmed;
  }
  Planned planned = co_await Try(Plan(rpcs, request.project(), options));
  std::vector<v1::ProjectStep> done;
  if (confirmed) {
    done = co_await Try(GoOn(upstream, request, options, planned, send));
  } else {
    co_await Try(Begin(upstream, request, options, planned, checkpoints, send));
  }

  Reporter reporter(upstream.scheduler(), std::move(checkpoints));
  for (v1::ProjectStep& step : done) reporter.Set(step, v1::PROJECT_STEP_STATE_DONE);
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
