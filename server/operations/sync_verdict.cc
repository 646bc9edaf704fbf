#include "server/operations/sync_verdict.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/amp/jobs.h"
#include "server/amp/retry.h"
#include "server/call/error.h"
#include "server/call/proto_time.h"
#include "server/watch/reading.h"

namespace ampgw::operations {
namespace {

// A table whose last block is at most this old was written to since then.
constexpr absl::Duration kFreshLag = absl::Seconds(30);

struct Finding {
  v1::SyncVerdict verdict;
  std::string advice;
  const DependencyFacts* dependency = nullptr;
};

std::string TimeSince(const google::protobuf::Timestamp& time, const SyncFacts& facts) {
  const absl::Duration age = std::max(absl::ZeroDuration(), facts.at - call::FromProto(time));
  return absl::FormatDuration(absl::Trunc(age, absl::Seconds(1)));
}

std::string CauseOfFailure(const SyncFacts& facts) {
  return facts.last_error.has_value() ? facts.last_error->summary() : "Amp logged no cause";
}

bool WorkerIsDead(const SyncFacts& facts) {
  return facts.worker.has_value() && !facts.worker->live();
}

// The job under another name that has the tables, unless the dataset's own is about to claim them.
const v1::Job* OtherWriter(const SyncFacts& facts) {
  const auto& [own, writer, revisions] = facts.tables.deployment;
  if (!writer.has_value()) return nullptr;
  if (!own.has_value()) return &*writer;
  const bool will_claim = facts.tables.deployment.MayBeClaimedBy(*own, facts.at);
  return own->id() == writer->id() || will_claim ? nullptr : &*writer;
}

// The evidence that blocks are being added: a fresh lag, or more blocks than before.
bool IsMoving(const std::string& name, const TableFacts& now, const TableFacts* earlier) {
  const v1::TableProgress* table = now.Find(name);
  if (table == nullptr) return false;
  if (table->has_lag() && call::FromProto(table->lag()) <= kFreshLag) return true;
  const v1::TableProgress* before = earlier == nullptr ? nullptr : earlier->Find(name);
  return before != nullptr && watch::BlocksIn(*table) > watch::BlocksIn(*before);
}

// Whether one of our tables stands exactly where a table of `source` stands still. Only a second
// look shows that of a source which is RUNNING.
bool Blocks(const TableFacts& source, const TableFacts* source_earlier, const TableFacts& ours,
            const std::vector<std::string>& waiting) {
  const v1::Job* job = source.deployment.job();
  // Amp shows a height only through a job, but without a revision there is none to show.
  if (!source.progress.ok() && !source.deployment.revisions.empty()) return false;
  const bool running = job != nullptr && job->status() == v1::JOB_STATUS_RUNNING;
  if (running && source_earlier == nullptr) return false;
  return std::any_of(source.names.begin(), source.names.end(), [&](const std::string& table) {
    const auto level = [&](const std::string& name) {
      return ours.HeightOf(name) == source.HeightOf(table);
    };
    return !(running && IsMoving(table, source, source_earlier)) &&
           std::any_of(waiting.begin(), waiting.end(), level);
  });
}

const DependencyFacts* BlockingDependency(const SyncFacts& now, const SyncFacts* earlier,
                                          const std::vector<std::string>& waiting) {
  for (size_t index = 0; index < now.dependencies.size(); ++index) {
    const DependencyFacts& source = now.dependencies[index];
    const bool seen = earlier != nullptr && index < earlier->dependencies.size() &&
                      earlier->dependencies[index].reference == source.reference;
    if (Blocks(source.tables, seen ? &earlier->dependencies[index].tables : nullptr, now.tables,
               waiting)) {
      return &source;
    }
  }
  return nullptr;
}

Finding Blocked(const DependencyFacts& source) {
  const v1::Job* job = source.tables.deployment.job();
  const std::string state = job == nullptr ? "no job fills"
                                           : absl::StrCat("is not moving (job ", job->id(), " is ",
                                                          job->status_text(), ")");
  return {v1::SYNC_VERDICT_BLOCKED_ON_DEPENDENCY,
          absl::StrCat("It has caught up with ", source.reference, ", which ", state,
                       ". Diagnose that dataset next."),
          &source};
}

Finding JudgeRunning(const v1::Job& job, const SyncFacts& now, const SyncFacts* earlier) {
  const auto unknown = [&job](absl::string_view why) {
    return Finding{v1::SYNC_VERDICT_UNKNOWN,
                   absl::StrCat("Job ", job.id(), " is RUNNING, but ", why)};
  };
  const TableFacts& tables = now.tables;
  if (!tables.progress.ok()) {
    return unknown(
        absl::StrCat("Amp cannot read its progress: ", tables.progress.status().message()));
  }
  std::vector<std::string> missing;
  std::vector<std::string> unfinished;
  std::vector<std::string> still;
  for (const std::string& name : tables.names) {
    if (tables.Find(name) == nullptr || tables.deployment.job()->id() != job.id()) {
      missing.push_back(name);
    }
    if (job.has_end_block() && tables.HeightOf(name) >= job.end_block()) continue;
    unfinished.push_back(name);
    if (!IsMoving(name, tables, earlier == nullptr ? nullptr : &earlier->tables)) {
      still.push_back(name);
    }
  }
  if (!missing.empty()) {
    return unknown(absl::StrCat("it does not hold ", absl::StrJoin(missing, ", "),
                                ": it may be starting, or a table's revision may be deactivated. "
                                "Ask again, and then look at the revisions."));
  }
  if (unfinished.empty()) {
    return unknown("has nothing to add to these tables: they have reached its end block.");
  }
  // This comes first, since the lag stays fresh for a while after a source has stopped.
  if (const DependencyFacts* source = BlockingDependency(now, earlier, unfinished))
    return Blocked(*source);
  if (still.empty()) {
    return {v1::SYNC_VERDICT_ADVANCING,
            absl::StrCat("Job ", job.id(), " is adding blocks. There is nothing to do.")};
  }
  return unknown(absl::StrCat("nothing shows blocks being added to ", absl::StrJoin(still, ", "),
                              ". Progress moves only when Amp closes a file, which can take ten "
                              "minutes: watch the sync with a stall timeout, and check the "
                              "provider and the worker's log."));
}

Finding JudgeStopping(const v1::Job& job, const SyncFacts& facts) {
  const std::string state = absl::StrCat("Job ", job.id(), " has been ", job.status_text(), " for ",
                                         TimeSince(job.updated_at(), facts));
  if (WorkerIsDead(facts)) {
    return {v1::SYNC_VERDICT_STUCK_STOPPING,
            absl::StrCat(state, ", and its worker ", call::Quoted(job.node_id()),
                         " is dead. It will not stop by itself: deploy it again with force.")};
  }
  if (facts.at - call::FromProto(job.updated_at()) < kTimeBetweenLooks) {
    return {v1::SYNC_VERDICT_UNKNOWN, state + ", which is too soon to tell. Ask again."};
  }
  return {
      v1::SYNC_VERDICT_STUCK_STOPPING,
      state +
          ". If its worker has restarted since the stop, it will stay so: deploy it again "
          "with force. Otherwise wait, since that can crash a worker that is still stopping it."};
}

std::string RetryAdvice(const v1::Job& job, const SyncFacts& facts) {
  const std::string counting = facts.attempts == facts.lifetime_attempts
                                   ? ""
                                   : "Amp counts the attempts of earlier runs too. ";
  const std::optional<absl::Time> due = amp::NextRetryOf(job, facts.lifetime_attempts);
  if (!due.has_value()) {
    return counting +
           "It has no attempts left, and is about to turn FATAL: remove the cause, and deploy it "
           "again.";
  }
  const absl::Duration wait = absl::Ceil(*due - facts.at, absl::Seconds(1));
  return absl::StrCat(counting, "The next retry is due ",
                      wait > absl::ZeroDuration() ? "in " + absl::FormatDuration(wait) : "now",
                      ", and Amp looks once a minute. Remove the cause; then a deploy retries at "
                      "once. Deleting the job ends the retries.");
}

Finding JudgeByStatus(const v1::Job& job, const SyncFacts& now, const SyncFacts* earlier) {
  const std::string subject = absl::StrCat("Job ", job.id());
  switch (job.status()) {
    case v1::JOB_STATUS_SCHEDULED:
      return {v1::SYNC_VERDICT_WAITING_FOR_WORKER,
              absl::StrCat(subject, " has waited ", TimeSince(job.updated_at(), now),
                           " for worker ", call::Quoted(job.node_id()),
                           " to take it. If that lasts, look at the worker's log.")};
    case v1::JOB_STATUS_RUNNING:
      return JudgeRunning(job, now, earlier);
    case v1::JOB_STATUS_ERROR:
      return {v1::SYNC_VERDICT_RETRYING,
              absl::StrCat(subject, " failed on attempt ", now.lifetime_attempts, " (",
                           CauseOfFailure(now), "). ", RetryAdvice(job, now))};
    case v1::JOB_STATUS_FATAL:
      return {v1::SYNC_VERDICT_FAILED,
              absl::StrCat(subject, " failed for good (", CauseOfFailure(now),
                           "). Remove the cause, and deploy it again.")};
    case v1::JOB_STATUS_STOP_REQUESTED:
    case v1::JOB_STATUS_STOPPING:
      return JudgeStopping(job, now);
    case v1::JOB_STATUS_STOPPED:
    case v1::JOB_STATUS_CANCELLED:
      return {v1::SYNC_VERDICT_STOPPED,
              absl::StrCat(subject, " is ", job.status_text(), ". Deploy it again to go on.")};
    case v1::JOB_STATUS_COMPLETED:
      return {v1::SYNC_VERDICT_COMPLETED,
              subject + " reached its end block. For more, deploy it with a later one or none."};
    default:
      return {v1::SYNC_VERDICT_UNKNOWN,
              absl::StrCat(subject, " has the status ", call::Quoted(job.status_text()),
                           ", which this gateway does not know. Look at its events.")};
  }
}

Finding JudgeDeployment(const SyncFacts& now, const SyncFacts* earlier) {
  if (const v1::Job* other = OtherWriter(now)) {
    return {
        v1::SYNC_VERDICT_TAKEN_OVER,
        absl::StrCat("Job ", other->id(), " of ",
                     other->dataset().empty() ? "another namespace" : other->dataset(), " (",
                     other->status_text(),
                     ") has the same manifest, and so writes these tables. Diagnose that "
                     "dataset, or deploy this one with take_over, after stopping its own job if "
                     "that is running.")};
  }
  const amp::Deployment& deployment = now.tables.deployment;
  if (!deployment.own.has_value()) {
    return {v1::SYNC_VERDICT_NOT_DEPLOYED,
            absl::StrCat("No job fills this revision of ", now.dataset,
                         deployment.revisions.empty() ? "" : ", though its tables exist",
                         ". Deploy it.")};
  }
  const v1::Job& job = *deployment.own;
  const bool needs_worker = amp::IsActive(job.status()) || job.status() == v1::JOB_STATUS_ERROR;
  if (needs_worker && WorkerIsDead(now)) {
    return {v1::SYNC_VERDICT_WORKER_DEAD,
            absl::StrCat("Worker ", call::Quoted(job.node_id()), " has sent no heartbeat for ",
                         TimeSince(now.worker->heartbeat_at(), now), ", and Amp does not move job ",
                         job.id(), " to another. Start that worker again.")};
  }
  return JudgeByStatus(job, now, earlier);
}

v1::BlockingDependency Described(const DependencyFacts& source) {
  v1::BlockingDependency dependency;
  dependency.set_dataset(source.reference);
  if (const auto block = source.tables.SyncedBlock()) dependency.set_synced_block(*block);
  if (const v1::Job* job = source.tables.deployment.job()) *dependency.mutable_job() = *job;
  return dependency;
}

}  // namespace

v1::DiagnoseSyncResponse JudgeSync(const SyncFacts& now, const SyncFacts* earlier) {
  const Finding finding = JudgeDeployment(now, earlier);
  const amp::Deployment& deployment = now.tables.deployment;
  v1::DiagnoseSyncResponse response;
  response.set_verdict(finding.verdict);
  response.set_advice(finding.advice);
  response.set_attempts(now.attempts);
  response.set_lifetime_attempts(now.lifetime_attempts);
  if (deployment.own.has_value()) {
    *response.mutable_job() = *deployment.own;
    if (const auto due = amp::NextRetryOf(*deployment.own, now.lifetime_attempts)) {
      *response.mutable_next_retry_at() = call::ToProto(*due);
    }
  }
  if (now.worker.has_value()) *response.mutable_worker() = *now.worker;
  if (now.last_error.has_value()) *response.mutable_last_error() = *now.last_error;
  if (finding.dependency != nullptr)
    *response.mutable_dependency() = Described(*finding.dependency);
  if (const v1::Job* other = OtherWriter(now)) *response.mutable_taken_over_by() = *other;
  if (now.tables.progress.ok()) {
    v1::JobProgress& progress = *response.mutable_progress() = *now.tables.progress;
    progress.clear_tables();
    for (const std::string& name : now.tables.names) {
      if (const v1::TableProgress* table = now.tables.Find(name)) *progress.add_tables() = *table;
    }
    watch::MeasureAgainst({now.tables.start_block, watch::LastBlockOf(*deployment.job())},
                          progress);
  }
  return response;
}

}  // namespace ampgw::operations
