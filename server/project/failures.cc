#include "server/project/failures.h"

#include "absl/strings/str_cat.h"
#include "server/amp/jobs.h"
#include "server/call/error.h"
#include "server/call/proto_time.h"
#include "server/call/reasons.h"

namespace ampgw::project {
namespace {

std::string KeyOf(const v1::Job& job) { return absl::StrCat("told ", job.id()); }
double IdOf(const v1::JobEvent& event) { return static_cast<double>(event.id()); }

}  // namespace

Mark Failures::Told(const v1::Job& job) {
  if (const std::optional<Mark> told = reporter_.Recall(KeyOf(job))) return *told;
  const auto& jobs = planned_.At(job.manifest_hash()).jobs;
  const Mark none = {0, jobs.contains(job.id()) ? call::FromProto(jobs.at(job.id()).updated_at())
                                                : absl::UnixEpoch()};
  reporter_.Keep(KeyOf(job), none);
  return none;
}

Task<size_t> Failures::Read(amp::Upstream upstream, std::string dataset, v1::Job job) {
  Known& known = known_[job.id()];
  const absl::Time updated_at = call::FromProto(job.updated_at());
  if (known.read_to == updated_at) co_return known.in_run;
  auto log = co_await amp::ListEvents(upstream, job.id());
  if (call::HasReason(log.status(), reason::kNotMaterialized)) {
    known.read_to = updated_at;
    co_return known.in_run;
  }
  std::vector<v1::JobEvent> events = co_await Try(std::move(log));
  known.in_run = amp::FailuresInRun(events);
  const bool is_whole =
      !events.empty() && call::FromProto(events.back().created_at()) >= updated_at;

  // Not even the id of another team's job may be in a checkpoint.
  if (!upstream.call.view().Shows(job.dataset())) events.clear();
  const Mark told = events.empty() ? Mark() : Told(job);
  std::erase_if(events, [&](const v1::JobEvent& event) {
    return !amp::IsFailure(event.status()) || IdOf(event) <= told.figure ||
           call::FromProto(event.created_at()) <= told.at;
  });
  for (v1::JobEvent& event : co_await Try(amp::WithErrors(upstream, job.id(), std::move(events)))) {
    // Two names can wait for one job.
    const Mark mark = {IdOf(event), told.at};
    if (mark.figure <= Told(job).figure) continue;
    v1::ProjectJobFailure failure;
    failure.set_dataset(dataset);
    *failure.mutable_job() = amp::RefOf(job);
    *failure.mutable_event() = std::move(event);
    reporter_.Report(std::move(failure), KeyOf(job), mark);
  }
  if (is_whole) known.read_to = updated_at;
  co_return known.in_run;
}

}  // namespace ampgw::project
