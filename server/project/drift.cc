#include "server/project/drift.h"

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/amp/jobs.h"

namespace ampgw::project {

std::string LostTables(const inventory::Inventory& held, const std::string& hash, absl::Time now) {
  const std::set<std::string> missing = inventory::MissingTables(held, hash);
  const v1::Job* job = held.WriterOf(hash);
  const bool ran = job != nullptr && (job->status() == v1::JOB_STATUS_RUNNING ||
                                      job->status() == v1::JOB_STATUS_COMPLETED);
  if (missing.empty() || (!ran && held.At(hash).tables.empty()) ||
      (job != nullptr && inventory::IsAboutToMakeTables(held, *job, now))) {
    return "";
  }
  return absl::StrCat(missing.size() == 1 ? "table " : "tables ", absl::StrJoin(missing, ", "),
                      missing.size() == 1 ? " is gone" : " are gone");
}

std::string WhyStartAgain(const inventory::Inventory& held, const v1::Job& job, absl::Time now,
                          const std::function<bool(const std::string& hash)>& is_refilled) {
  const std::string& hash = job.manifest_hash();
  const v1::Job* writer = held.WriterOf(hash);
  const bool runs = job.status() == v1::JOB_STATUS_RUNNING;
  if (writer != &job) {
    return runs && amp::IsSettled(writer->status()) ? "a job that has since ended took its tables"
                                                    : "";
  }
  if (std::string lost = LostTables(held, hash, now); !lost.empty() || !runs) return lost;

  auto source = inventory::FindRebuiltSource(held, job);
  if (!source) {
    source = inventory::FindSourceTable(held, hash, [&](const auto& its, const auto& table) {
      return is_refilled(its) && inventory::MissingTables(held, its).contains(table);
    });
  }
  return source ? absl::StrCat("it must read the new revision of table ", source->table) : "";
}

bool ReadsRefilledTable(const inventory::Inventory& held, const std::string& hash) {
  const v1::Job* job = held.WriterOf(hash);
  return held.At(hash).HasActiveTables() &&
         (inventory::FindMissingSource(held, hash) ||
          (job != nullptr && inventory::FindRebuiltSource(held, *job)));
}

std::vector<std::string> OtherDatasets(const inventory::Inventory& held, const std::string& ns,
                                       const std::set<std::string>& wanted) {
  const std::string prefix = ns + "/";
  std::set<std::string> others;
  for (const auto& [hash, entry] : held.entries()) {
    for (const auto& [id, job] : entry.jobs) {
      if (amp::IsSyncJob(job) && !amp::IsSettled(job.status()) &&
          absl::StartsWith(job.dataset(), prefix) && !wanted.contains(job.dataset())) {
        others.insert(job.dataset());
      }
    }
  }
  return {others.begin(), others.end()};
}

}  // namespace ampgw::project
