#include "server/diagnosis/sync_health.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "server/amp/jobs.h"
#include "server/call/proto_time.h"
#include "server/diagnosis/actions.h"

namespace ampgw::diagnosis {
namespace {

// A worker takes, stops or gives tables to a job within seconds.
constexpr absl::Duration kLongestTransition = absl::Minutes(1);

v1::SyncHealth HealthOfRunning(const v1::Job& job, const v1::JobProgress* progress, bool overdue) {
  if (progress == nullptr) return v1::SYNC_HEALTH_UNKNOWN;
  const auto& tables = progress->tables();
  if (tables.empty() && overdue) return v1::SYNC_HEALTH_NO_TABLES;
  if (!amp::IsDerivedJob(job) || !job.has_end_block()) return v1::SYNC_HEALTH_OK;
  const auto past = [&job](const auto& table) { return table.current_block() > job.end_block(); };
  return std::any_of(tables.begin(), tables.end(), past) ? v1::SYNC_HEALTH_END_BLOCK_PASSED
                                                         : v1::SYNC_HEALTH_OK;
}

}  // namespace

const v1::Worker* DeadWorkerOf(const v1::Job& job, const std::vector<v1::Worker>* workers) {
  if (workers == nullptr) return nullptr;
  const auto found = std::find_if(workers->begin(), workers->end(), [&job](const v1::Worker& one) {
    return one.node_id() == job.node_id() && !one.live();
  });
  return found == workers->end() ? nullptr : &*found;
}

v1::SyncHealth HealthOfJob(const v1::Job& job, const v1::JobProgress* progress,
                           const std::vector<v1::Worker>* workers, absl::Time now) {
  if (job.status() == v1::JOB_STATUS_FATAL) return v1::SYNC_HEALTH_FAILED;
  if (amp::IsSettled(job.status())) return v1::SYNC_HEALTH_ENDED;
  if (DeadWorkerOf(job, workers) != nullptr) return v1::SYNC_HEALTH_WORKER_DEAD;
  if (job.status() == v1::JOB_STATUS_ERROR) return v1::SYNC_HEALTH_RETRYING;
  if (job.status() == v1::JOB_STATUS_UNSPECIFIED) return v1::SYNC_HEALTH_UNKNOWN;

  const bool overdue = now - call::FromProto(job.updated_at()) > kLongestTransition;
  v1::SyncHealth health = overdue ? v1::SYNC_HEALTH_STUCK : v1::SYNC_HEALTH_OK;
  if (job.status() == v1::JOB_STATUS_RUNNING) health = HealthOfRunning(job, progress, overdue);
  return health == v1::SYNC_HEALTH_OK && workers == nullptr ? v1::SYNC_HEALTH_UNKNOWN : health;
}

void JudgeHealth(v1::SyncState& row, const std::vector<v1::Worker>* workers, absl::Time now) {
  const v1::SyncHealth health =
      HealthOfJob(row.job(), row.has_progress() ? &row.progress() : nullptr, workers, now);
  row.set_health(health);
  row.set_trouble(health != v1::SYNC_HEALTH_OK && health != v1::SYNC_HEALTH_ENDED &&
                  health != v1::SYNC_HEALTH_UNKNOWN);
  if (!row.trouble()) return;
  const std::string& revision = row.versions().empty() ? row.manifest_hash() : row.versions(0);
  *row.mutable_action() = health == v1::SYNC_HEALTH_WORKER_DEAD && !amp::IsStopping(row.job())
                              ? Restart(row.job())
                              : OnDataset(v1::ACTION_KIND_DIAGNOSE_SYNC, row.controller(),
                                          absl::StrCat(row.dataset(), "@", revision));
  row.set_command(advice::CommandFor(row.action()));
}

}  // namespace ampgw::diagnosis
