#include "server/diagnosis/sync_verdict.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/amp/jobs.h"
#include "server/amp/rules/retry.h"
#include "server/call/error.h"
#include "server/call/proto_time.h"
#include "server/diagnosis/actions.h"
#include "server/diagnosis/sync_finding.h"
#include "server/watch/progress/reading.h"

namespace ampgw::diagnosis {
namespace {

// A source whose last block is at most this old may only be between two blocks.
constexpr absl::Duration kFreshLag = absl::Seconds(30);

std::string CauseOfFailure(const SyncFacts& facts) {
  return facts.last_error.has_value() ? facts.last_error->summary() : "Amp logged no cause";
}

bool WorkerIsDead(const SyncFacts& facts) {
  return facts.worker.has_value() && !facts.worker->live();
}

// The job under another name that has the tables, unless the dataset's own is about to claim them.
const v1::Job* OtherWriter(const SyncFacts& facts) {
  const auto& [own, writer, revisions, partly_denied, blinded_by] = facts.tables.deployment;
  if (!writer.has_value()) return nullptr;
  if (!own.has_value()) return &*writer;
  const bool will_claim = facts.tables.deployment.MayBeClaimedBy(*own, facts.at);
  return own->id() == writer->id() || will_claim ? nullptr : &*writer;
}

Finding JudgeStopping(const v1::Job& job, const SyncFacts& facts) {
  const std::string state = absl::StrCat("Job ", job.id(), " has been ", job.status_text(), " for ",
                                         TimeSince(job.updated_at(), facts));
  if (WorkerIsDead(facts)) {
    return {v1::SYNC_VERDICT_STUCK_STOPPING,
            absl::StrCat(state, ", and its worker ", call::Quoted(job.node_id()),
                         " is dead. It will not stop by itself: restart it on another."),
            {Restart(job)}};
  }
  if (facts.at - call::FromProto(job.updated_at()) < kTimeBetweenLooks) {
    return {v1::SYNC_VERDICT_UNKNOWN,
            state + ", which is too soon to tell. Ask again.",
            {OnDataset(v1::ACTION_KIND_DIAGNOSE_SYNC, facts.controller, facts.reference)}};
  }
  return {v1::SYNC_VERDICT_STUCK_STOPPING,
          state +
              ". If its worker has restarted since the stop, it will stay so until the job is "
              "restarted. A restart first waits for a worker that is still stopping it.",
          {Restart(job)}};
}

std::string RetryAdvice(const v1::Job& job, const SyncFacts& facts) {
  const std::string counting = facts.attempts == facts.lifetime_attempts
                                   ? ""
                                   : "Amp counts the attempts of earlier runs too. ";
  const std::string remedy =
      facts.provider.has_value() ? "" : " Remove the cause; then a restart retries at once.";
  const std::optional<absl::Time> due = amp::NextRetryOf(job, facts.lifetime_attempts);
  if (!due.has_value())
    return counting + "It has no attempts left, and is about to turn FATAL." + remedy;
  const absl::Duration wait = absl::Ceil(*due - facts.at, absl::Seconds(1));
  return absl::StrCat(counting, "The next retry is due ",
                      wait > absl::ZeroDuration() ? "in " + absl::FormatDuration(wait) : "now",
                      ", and Amp looks once a minute. Deleting the job ends the retries.", remedy);
}

// Adds the way out for a failed job.
Finding WithRemedy(Finding finding, const v1::Job& job, const SyncFacts& facts) {
  finding.actions = {Restart(job)};
  if (!facts.provider.has_value()) return finding;
  const auto& [kind, network, listed, worker_restarted_since] = *facts.provider;
  const std::string restart = absl::StrCat(
      "A worker loads its providers once, new ones included: restart the process of worker ",
      call::Quoted(job.node_id()), ", then the job.");
  if (listed.value_or("").empty()) {
    absl::StrAppend(&finding.advice,
                    listed.has_value() ? " Amp lists no provider" : " It needs a provider",
                    " of kind ", kind, " for ", network, ": put one, from its file. ", restart);
    finding.actions.insert(finding.actions.begin(),
                           OnNetwork(v1::ACTION_KIND_PUT_PROVIDER, facts.controller, network));
  } else if (worker_restarted_since) {
    absl::StrAppend(&finding.advice, " Provider ", call::Quoted(*listed),
                    " fits, and the worker has restarted since the error: restart the job.");
  } else {
    absl::StrAppend(&finding.advice, " Provider ", call::Quoted(*listed),
                    " fits, but the worker has not loaded it. ", restart);
  }
  return finding;
}

Finding JudgeByStatus(const v1::Job& job, const SyncFacts& now, const SyncFacts* earlier) {
  const std::string subject = absl::StrCat("Job ", job.id());
  switch (job.status()) {
    case v1::JOB_STATUS_SCHEDULED:
      return {v1::SYNC_VERDICT_WAITING_FOR_WORKER,
              absl::StrCat(
                  subject, " has waited ", TimeSince(job.updated_at(), now), " for worker ",
                  call::Quoted(job.node_id()),
                  " to take it. If that lasts, look at the worker's log, and restart the job."),
              {Restart(job)}};
    case v1::JOB_STATUS_RUNNING:
      return JudgeRunning(job, now, earlier);
    case v1::JOB_STATUS_ERROR:
      return WithRemedy({v1::SYNC_VERDICT_RETRYING,
                         absl::StrCat(subject, " failed on attempt ", now.lifetime_attempts, " (",
                                      CauseOfFailure(now), "). ", RetryAdvice(job, now))},
                        job, now);
    case v1::JOB_STATUS_FATAL:
      return WithRemedy(
          {v1::SYNC_VERDICT_FAILED,
           absl::StrCat(subject, " failed for good (", CauseOfFailure(now),
                        now.provider.has_value() ? ")." : "). Remove the cause, and restart it.")},
          job, now);
    case v1::JOB_STATUS_STOP_REQUESTED:
    case v1::JOB_STATUS_STOPPING:
      return JudgeStopping(job, now);
    case v1::JOB_STATUS_STOPPED:
    case v1::JOB_STATUS_CANCELLED:
      return {v1::SYNC_VERDICT_STOPPED,
              absl::StrCat(subject, " is ", job.status_text(), ". Restart it to go on."),
              {Restart(job)}};
    case v1::JOB_STATUS_COMPLETED:
      return {v1::SYNC_VERDICT_COMPLETED,
              subject + " reached its end block. For more, deploy it with a later one or none.",
              {RestartWithNoEnd(job)}};
    default:
      return {v1::SYNC_VERDICT_UNKNOWN,
              absl::StrCat(subject, " has the status ", call::Quoted(job.status_text()),
                           ", which this gateway does not know. Look at its events."),
              {OnJob(v1::ACTION_KIND_LIST_JOB_EVENTS, job)}};
  }
}

Finding JudgeDeployment(const SyncFacts& now, const SyncFacts* earlier) {
  if (const v1::Job* other = OtherWriter(now)) {
    if (now.tables.writer_hidden) {
      return {
          v1::SYNC_VERDICT_TAKEN_OVER,
          absl::StrCat(
              "A job of another namespace has the same manifest, and so has these tables. ",
              other->status() == v1::JOB_STATUS_COMPLETED ? "It has reached its end."
              : amp::IsActive(other->status())            ? "It is meant to fill them."
                                               : "It is not running: ask its owner to restart it."),
          {OnDataset(v1::ACTION_KIND_GET_DATASET_STATS, now.controller, now.reference)}};
    }
    return {v1::SYNC_VERDICT_TAKEN_OVER,
            absl::StrCat("Job ", other->id(), " of ", other->dataset(), " (", other->status_text(),
                         ") has the same manifest, and so writes these tables. ",
                         now.tables.deployment.own.has_value()
                             ? "Diagnose that dataset, or deploy this one with take_over, after "
                               "stopping its own job if that is running."
                             : "One job serves both names, so diagnose that dataset."),
            {OnDataset(v1::ACTION_KIND_DIAGNOSE_SYNC, now.controller,
                       absl::StrCat(other->dataset(), "@", other->manifest_hash()))}};
  }
  const amp::Deployment& deployment = now.tables.deployment;
  if (!deployment.own.has_value() && now.tables.names.empty()) {
    return {v1::SYNC_VERDICT_NOT_DEPLOYED, "It has no tables, so it needs no job."};
  }
  if (!deployment.own.has_value()) {
    return {v1::SYNC_VERDICT_NOT_DEPLOYED,
            absl::StrCat("No job fills this revision of ", now.dataset,
                         deployment.revisions.empty() ? "" : ", though its tables exist",
                         ". Deploy it."),
            {OnDataset(v1::ACTION_KIND_DEPLOY_DATASET, now.controller, now.reference)}};
  }
  const v1::Job& job = *deployment.own;
  if (amp::IsMeantToRun(job) && WorkerIsDead(now)) {
    return {v1::SYNC_VERDICT_WORKER_DEAD,
            absl::StrCat("Worker ", call::Quoted(job.node_id()), " has sent no heartbeat for ",
                         TimeSince(now.worker->heartbeat_at(), now), ", and Amp does not move job ",
                         job.id(),
                         " to another. Start that worker again, or restart the job on a live one. "
                         "Draining the worker does that for all of its jobs."),
            {Restart(job)}};
  }
  return JudgeByStatus(job, now, earlier);
}

// Nothing that starts the job can work until this is put right, so it comes first.
void AddStartProblem(const SyncFacts& facts, Finding& finding) {
  if (!facts.start_problem.has_value() || finding.verdict == v1::SYNC_VERDICT_TAKEN_OVER ||
      finding.verdict == v1::SYNC_VERDICT_COMPLETED) {
    return;
  }
  const auto& [cause, remedy, actions] = *facts.start_problem;
  const std::optional<v1::Job>& job = facts.tables.deployment.own;
  if (job.has_value() && job->status() == v1::JOB_STATUS_RUNNING && !WorkerIsDead(facts)) {
    finding = {v1::SYNC_VERDICT_WILL_NOT_RESTART,
               absl::StrCat("Job ", job->id(), " runs now, but will not start again: ", cause,
                            ". Amp resolves dependencies when a job starts, as after its worker's "
                            "restart, and would fail it for good. ",
                            remedy),
               actions, finding.dependency};
    return;
  }
  // No command mends the manifest itself, and no restart can work.
  if (!facts.derived) {
    finding.advice = absl::StrCat("It cannot sync: ", cause, ". ", remedy);
    finding.actions = {
        OnDataset(v1::ACTION_KIND_DESCRIBE_DATASET, facts.controller, facts.reference)};
    return;
  }
  absl::StrAppend(&finding.advice, " But it cannot start while ", cause, ". ", remedy);
  finding.actions.insert(finding.actions.begin(), actions.begin(), actions.end());
}

bool HasFreshTables(const SyncFacts& facts) {
  return std::all_of(facts.tables.names.begin(), facts.tables.names.end(), [&](const auto& name) {
    const v1::TableProgress* table = facts.tables.Find(name);
    return table != nullptr && table->has_lag() && call::FromProto(table->lag()) <= kFreshLag;
  });
}

v1::BlockingDependency Described(const DependencyFacts& source) {
  v1::BlockingDependency dependency;
  dependency.set_dataset(source.reference);
  if (const auto block = source.tables.SyncedBlock()) dependency.set_synced_block(*block);
  const v1::Job* job = source.tables.deployment.job();
  if (job != nullptr && !source.tables.writer_hidden) *dependency.mutable_job() = *job;
  return dependency;
}

}  // namespace

std::string TimeSince(const google::protobuf::Timestamp& time, const SyncFacts& facts) {
  const absl::Duration age = std::max(absl::ZeroDuration(), facts.at - call::FromProto(time));
  return absl::FormatDuration(absl::Trunc(age, absl::Seconds(1)));
}

v1::DiagnoseSyncResponse JudgeSync(const SyncFacts& now, const SyncFacts* earlier) {
  Finding finding = JudgeDeployment(now, earlier);
  AddStartProblem(now, finding);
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
  AddActions(finding.actions, response);
  if (now.start_problem.has_value()) response.set_start_problem(now.start_problem->cause);
  if (now.last_error.has_value()) {
    *response.mutable_last_error() = *now.last_error;
    *response.mutable_last_error_at() = call::ToProto(now.last_error_at);
    response.set_last_error_is_from_earlier_attempt(!amp::IsFailure(response.job().status()));
  }
  if (finding.dependency != nullptr)
    *response.mutable_dependency() = Described(*finding.dependency);
  const v1::Job* other = OtherWriter(now);
  if (other != nullptr && !now.tables.writer_hidden) *response.mutable_taken_over_by() = *other;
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

const SyncFacts* FindLook(const std::vector<SyncFacts>& path, const std::string& reference) {
  const auto found = std::find_if(path.begin(), path.end(), [&](const SyncFacts& facts) {
    return facts.reference == reference;
  });
  return found == path.end() ? nullptr : &*found;
}

v1::DiagnoseSyncResponse JudgePath(const std::vector<SyncFacts>& now,
                                   const std::vector<SyncFacts>& earlier) {
  v1::DiagnoseSyncResponse response =
      JudgeSync(now.front(), FindLook(earlier, now.front().reference));
  v1::DiagnoseSyncResponse root = response;
  std::vector<std::string> path = {now.front().reference};
  while (root.has_dependency() && path.size() < now.size()) {
    const SyncFacts& next = now[path.size()];
    root = JudgeSync(next, FindLook(earlier, next.reference));
    path.push_back(next.reference);
  }
  if (path.size() == 1) return response;

  v1::RootCause& cause = *response.mutable_root_cause();
  cause.mutable_path()->Add(path.begin(), path.end());
  cause.set_verdict(root.verdict());
  if (root.has_job()) *cause.mutable_job() = root.job();
  const std::string waits = absl::StrCat(
      "It waits for ", absl::StrJoin(path.begin() + 1, path.end(), ", which waits for "),
      ". Advice for that dataset: ", root.advice());
  if (response.verdict() == v1::SYNC_VERDICT_WILL_NOT_RESTART) {
    absl::StrAppend(response.mutable_advice(), " ", waits);
  } else {
    response.set_advice(waits);
    response.clear_actions();
    response.clear_commands();
    if (root.verdict() == v1::SYNC_VERDICT_UNKNOWN && HasFreshTables(now[path.size() - 1])) {
      response.set_verdict(v1::SYNC_VERDICT_UNKNOWN);
    }
  }
  AddActions(root.actions(), response);
  return response;
}

}  // namespace ampgw::diagnosis
