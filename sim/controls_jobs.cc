// The controls that steer jobs and their tables.

#include <algorithm>
#include <limits>

#include "absl/strings/str_cat.h"
#include "sim/controls.h"
#include "sim/errors.h"
#include "sim/lifecycle.h"
#include "sim/text.h"

namespace ampsim {
namespace {

constexpr uint64_t kMaxBulkCount = 1'000'000;
constexpr uint64_t kMaxBlock = std::numeric_limits<int64_t>::max();

Job& ControlledJob(ControlCall& call) {
  Job* job = call.world.db.jobs.Find(ParseInteger(call.path["id"]).value_or(0));
  if (job == nullptr) throw BadBody("no such job");
  return *job;
}

std::string CheckedStatus(const std::string& status) {
  if (!IsStatusName(status)) throw BadBody("a status is made of letters, digits and _");
  return status;
}

uint64_t BulkCount(const Json& body) {
  const uint64_t count = AsUnsigned(Required(body, "count"), "count", kMaxBulkCount);
  if (count == 0) throw BadBody("count: at least 1");
  return count;
}

JobError OrderedError(const Json& body) {
  const Json given = body.value("error", Json::object());
  RejectOtherKeys(given, {"code", "message", "stack_trace"});
  return {StringOr(given, "code", "SIMULATED_FAILURE"),
          StringOr(given, "message", "a test made this job fail"),
          AsStrings(given.value("stack_trace", Json::array()), "stack_trace")};
}

void ForceTransition(ControlCall& call) {
  RejectOtherKeys(call.body, {"status", "error", "event", "claim_tables", "commit_seconds"});
  Job& job = ControlledJob(call);
  const std::string status = CheckedStatus(StringAt(call.body, "status"));
  const JobError error = OrderedError(call.body);
  const bool claim_tables = BoolOr(call.body, "claim_tables", true);
  if (BoolOr(call.body, "event", true)) {
    Transition(call.world, job, status, error);
  } else {
    TransitionSilently(call.world, job, status);
  }
  // Amp's times are those of its transactions' starts.
  if (const double took = NumberOr(call.body, "commit_seconds", 0); took > 0) {
    const bool logged = job.events.back().created_at == job.updated_at;
    job.updated -= absl::Trunc(absl::Seconds(took), absl::Microseconds(1));
    job.updated_at = FormatTimestamp(job.updated);
    if (logged) job.events.back().created_at = job.updated_at;
  }
  if (status == kRunning && claim_tables) ClaimTables(call.world, job);
  call.answer["last_event_id"] = job.events.back().id;
}

void AppendEvents(ControlCall& call) {
  RejectOtherKeys(call.body, {"count", "statuses", "error"});
  Job& job = ControlledJob(call);
  const uint64_t count = BulkCount(call.body);
  const JobError error = OrderedError(call.body);
  const std::vector<std::string> statuses =
      AsStrings(call.body.value("statuses", Json::array({kScheduled, kRunning})), "statuses");
  if (statuses.empty()) throw BadBody("statuses: at least one");
  for (const std::string& status : statuses) CheckedStatus(status);
  for (uint64_t i = 0; i < count; ++i) {
    Transition(call.world, job, statuses[i % statuses.size()], error);
  }
  if (job.status == kRunning) ClaimTables(call.world, job);
  call.answer["last_event_id"] = job.events.back().id;
}

void PredateLog(ControlCall& call) {
  RejectOtherKeys(call.body, {"kept_events"});
  Job& job = ControlledJob(call);
  const uint64_t kept = UnsignedOr(call.body, "kept_events", 0);
  if (kept >= job.events.size()) throw BadBody("kept_events: fewer than the job has");
  call.world.db.jobs.PredateLog(job, kept);
}

std::vector<BlockRange> OrderedRanges(World& world, const Json& body) {
  std::vector<BlockRange> ranges;
  for (const Json& pair : AsArray(Required(body, "ranges"), "ranges")) {
    if (!pair.is_array() || pair.size() != 2) throw BadBody("ranges: expected [first, last] pairs");
    const uint64_t first = AsUnsigned(pair[0], "ranges", kMaxBlock);
    const uint64_t last = AsUnsigned(pair[1], "ranges", kMaxBlock);
    if (first > last || (!ranges.empty() && first <= ranges.back().last)) {
      throw BadBody("ranges: must ascend without overlap");
    }
    ranges.push_back({first, last, {}});
  }
  if (body.contains("lag_seconds") && !ranges.empty()) {
    const absl::Duration lag = absl::Seconds(NumberOr(body, "lag_seconds", 0));
    const absl::Time time = std::max(absl::UnixEpoch(), world.now - lag);
    for (const BlockRange& range : ranges) world.block_times.Set(range.last, time);
  }
  for (BlockRange& range : ranges) range.last_block_time = world.TimeOfBlock(range.last);
  return ranges;
}

void SetTable(ControlCall& call) {
  RejectOtherKeys(call.body, {"ranges", "lag_seconds", "missing"});
  World& world = call.world;
  const Job& job = ControlledJob(call);
  std::vector<std::string> tables = TablesOfJob(world, job);
  const std::string& wanted = call.path["table"];
  std::erase_if(tables, [&](const std::string& table) { return wanted != "*" && table != wanted; });
  if (tables.empty()) throw BadBody("this " + job.spec.kind + " job has no such table");

  if (BoolOr(call.body, "missing", false)) {
    for (const std::string& table : tables) {
      world.db.storage.DeactivateUnderEveryName({job.manifest->hash, table});
    }
    return;
  }
  const std::vector<BlockRange> ranges = OrderedRanges(world, call.body);
  for (const std::string& table : tables) {
    Revision& revision = ClaimTable(world, job, table);
    revision.RewindFrom(0);
    for (const BlockRange& range : ranges) world.db.storage.Write(revision, range, world.now);
  }
}

// The statuses that lead from SCHEDULED to `status`.
std::vector<std::string> HistoryUpTo(const std::string& status) {
  if (status == kScheduled) return {};
  if (status == kRunning) return {kRunning};
  if (status == kStopping) return {kRunning, kStopRequested, kStopping};
  if (status == kStopped) return {kRunning, kStopRequested, kStopping, kStopped};
  return {kRunning, status};
}

void AddJobs(ControlCall& call) {
  RejectOtherKeys(call.body, {"count", "status", "namespace", "error"});
  const uint64_t count = BulkCount(call.body);
  const auto history = HistoryUpTo(CheckedStatus(StringOr(call.body, "status", kCompleted)));
  const JobError error = OrderedError(call.body);
  JobSpec spec = DefaultSpec(kRawJob, {StringOr(call.body, "namespace", "bulk"), "", ""});
  if (!IsNamespace(spec.dataset.ns)) throw BadBody("invalid namespace");

  JobTable& jobs = call.world.db.jobs;
  call.answer["first_id"] = jobs.NextId();
  for (uint64_t i = 0; i < count; ++i) {
    spec.dataset.name = absl::StrCat("d", jobs.NextId());
    spec.dataset.revision = Sha256(spec.dataset.name);
    Job& job = Schedule(call.world, spec, kFirstWorker, /*held=*/true);
    for (const std::string& status : history) Transition(call.world, job, status, error);
  }
  call.answer["last_id"] = jobs.NextId() - 1;
}

void PlanFailure(ControlCall& call) {
  RejectOtherKeys(call.body, {"dataset", "status", "error", "at_block", "count"});
  PlannedFailure failure = {StringOr(call.body, "dataset", ""),
                            StringOr(call.body, "status", kError), OrderedError(call.body),
                            std::nullopt,
                            UnsignedOr(call.body, "count", std::numeric_limits<uint64_t>::max())};
  if (failure.status != kError && failure.status != kFatal) throw BadBody("status: ERROR or FATAL");
  if (const Json* block = Optional(call.body, "at_block")) {
    failure.at_block = AsUnsigned(*block, "at_block");
  }
  call.world.failures.push_back(std::move(failure));
}

void ClearFailures(ControlCall& call) { call.world.failures.clear(); }

void Reorg(ControlCall& call) {
  RejectOtherKeys(call.body, {"depth"});
  World& world = call.world;
  const uint64_t blocks = world.settings.chain.Head(world.now) + 1;
  const uint64_t depth = AsUnsigned(Required(call.body, "depth"), "depth", blocks);
  for (auto& [id, revision] : world.db.storage.revisions) {
    const Job* writer = world.db.jobs.Find(revision.writer);
    if (writer == nullptr || writer->status != kRunning) continue;
    revision.RewindFrom(blocks - depth);
    if (revision.ranges.empty()) continue;
    revision.ranges.back().last_block_time = world.TimeOfBlock(revision.ranges.back().last);
  }
}

}  // namespace

std::vector<Control> JobControls() {
  return {
      {"POST", PathPattern("/_sim/jobs"), AddJobs},
      {"POST", PathPattern("/_sim/jobs/{id}/transition"), ForceTransition},
      {"POST", PathPattern("/_sim/jobs/{id}/events"), AppendEvents},
      {"POST", PathPattern("/_sim/jobs/{id}/predate-log"), PredateLog},
      {"PUT", PathPattern("/_sim/jobs/{id}/tables/{table}"), SetTable},
      {"POST", PathPattern("/_sim/failures"), PlanFailure},
      {"DELETE", PathPattern("/_sim/failures"), ClearFailures},
      {"POST", PathPattern("/_sim/reorg"), Reorg},
  };
}

}  // namespace ampsim
