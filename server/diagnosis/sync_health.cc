#include "server/diagnosis/sync_health.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "server/amp/jobs.h"
#include "server/call/proto_time.h"
#include "server/diagnosis/commands.h"

namespace ampgw::diagnosis {
namespace {

// A worker takes, stops or gives tables to a job within seconds.
constexpr absl::Duration kLongestTransition = absl::Minutes(1);

v1::SyncHealth HealthOfRunning(const v1::SyncState& row, bool overdue) {
  const v1::Job& job = row.job();
  if (!row.has_progress()) return v1::SYNC_HEALTH_UNKNOWN;
  const auto& tables = row.progress().tables();
  if (tables.empty() && overdue) return v1::SYNC_HEALTH_NO_TABLES;
  if (!amp::IsDerivedJob(job) || !job.has_end_block()) return v1::SYNC_HEALTH_OK;
  const auto past = [&job](const auto& table) { return table.current_block() > job.end_block(); };
  return std::any_of(tables.begin(), tables.end(), past) ? v1::SYNC_HEALTH_END_BLOCK_PASSED
                                                         : v1::SYNC_HEALTH_OK;
}

v1::SyncHealth HealthOf(const v1::SyncState& row, const std::vector<v1::Worker>* workers,
                        absl::Time now) {
  const v1::Job& job = row.job();
  if (job.status() == v1::JOB_STATUS_FATAL) return v1::SYNC_HEALTH_FAILED;
  if (amp::IsSettled(job.status())) return v1::SYNC_HEALTH_ENDED;
  const auto is_its_dead_worker = [&job](const v1::Worker& worker) {
    return worker.node_id() == job.node_id() && !worker.live();
  };
  if (workers != nullptr && std::any_of(workers->begin(), workers->end(), is_its_dead_worker)) {
    return v1::SYNC_HEALTH_WORKER_DEAD;
  }
  if (job.status() == v1::JOB_STATUS_ERROR) return v1::SYNC_HEALTH_RETRYING;
  if (job.status() == v1::JOB_STATUS_UNSPECIFIED) return v1::SYNC_HEALTH_UNKNOWN;
  const bool overdue = now - call::FromProto(job.updated_at()) > kLongestTransition;
  v1::SyncHealth health = overdue ? v1::SYNC_HEALTH_STUCK : v1::SYNC_HEALTH_OK;
  if (job.status() == v1::JOB_STATUS_RUNNING) health = HealthOfRunning(row, overdue);
  return health == v1::SYNC_HEALTH_OK && workers == nullptr ? v1::SYNC_HEALTH_UNKNOWN : health;
}

}  // namespace

void JudgeHealth(v1::SyncState& row, const std::vector<v1::Worker>* workers, absl::Time now) {
  const v1::SyncHealth health = HealthOf(row, workers, now);
  row.set_health(health);
  row.set_trouble(health != v1::SYNC_HEALTH_OK && health != v1::SYNC_HEALTH_ENDED &&
                  health != v1::SYNC_HEALTH_UNKNOWN);
  if (!row.trouble()) return;
  const std::string& revision = row.versions().empty() ? row.manifest_hash() : row.versions(0);
  row.set_command(health == v1::SYNC_HEALTH_WORKER_DEAD && !amp::IsStopping(row.job())
                      ? JobCommand("restart", row.job())
                      : Command(row.controller(), "sync diagnose",
                                {absl::StrCat(row.dataset(), "@", revision)}));
}

}  // namespace ampgw::diagnosis
