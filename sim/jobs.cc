#include "sim/jobs.h"

#include <algorithm>
#include <functional>
#include <iterator>

#include "sim/text.h"

namespace ampsim {

Job& JobTable::Upsert(const JobSpec& spec) {
  const std::string key = spec.Key();
  // A redeploy uses up an id too, which is where the gaps come from.
  const int64_t id = by_key_.try_emplace(key, ++last_job_id_).first->second;
  Job& job = jobs_[id];
  job.id = id;
  job.key = key;
  job.spec = spec;
  if (spec.kind == kGcJob && spec.location_id == 0) periodic_.insert(id);
  return job;
}

void JobTable::SetStatus(Job& job, const std::string& status, absl::Time time) {
  if (!job.status.empty()) by_status_[job.status].erase(job.id);
  by_status_[status].insert(job.id);
  job.status = status;
  job.updated = time;
  job.updated_at = FormatTimestamp(time);
  if (job.created_at.empty()) job.created_at = job.updated_at;
  if (job.IsActive() && !job.held) {
    movable_.insert(job.id);
  } else {
    movable_.erase(job.id);
  }
}

void JobTable::LogEvent(Job& job, std::string detail) {
  job.events.push_back({++last_event_id_, job.updated_at, job.node, job.status, std::move(detail)});
  if (job.status == kScheduled) ++job.attempts;
}

void JobTable::PredateLog(Job& job, size_t kept) {
  job.events.erase(job.events.begin(), job.events.end() - static_cast<std::ptrdiff_t>(kept) - 1);
  JobEvent& first = job.events.front();
  first.created_at = job.created_at;
  if (first.status != kScheduled) first.detail.clear();
  job.attempts = std::count_if(job.events.begin(), job.events.end(),
                               [](const JobEvent& event) { return event.status == kScheduled; });
  if (job.attempts > 0) return;
  job.events.push_back({++last_event_id_, job.created_at, job.node, kScheduled, job.descriptor});
  job.attempts = 1;
}

void JobTable::Erase(int64_t id) {
  const Job& job = jobs_.at(id);
  by_key_.erase(job.key);
  by_status_[job.status].erase(id);
  movable_.erase(id);
  periodic_.erase(id);
  jobs_.erase(id);
}

Job* JobTable::Find(int64_t id) {
  const auto found = jobs_.find(id);
  return found == jobs_.end() ? nullptr : &found->second;
}

Job* JobTable::FindByKey(const std::string& key) {
  const auto found = by_key_.find(key);
  return found == by_key_.end() ? nullptr : Find(found->second);
}

std::vector<int64_t> JobTable::Newest(const std::set<std::string>& statuses, int64_t before,
                                      size_t limit) const {
  std::vector<int64_t> newest;
  for (const auto& [status, ids] : by_status_) {
    if (!statuses.contains(status)) continue;
    const auto merged = std::ssize(newest);
    auto id = ids.lower_bound(before);
    for (size_t taken = 0; taken < limit && id != ids.begin(); ++taken) newest.push_back(*--id);
    std::inplace_merge(newest.begin(), newest.begin() + merged, newest.end(), std::greater<>());
    newest.resize(std::min(newest.size(), limit));
  }
  return newest;
}

std::set<std::string> JobTable::StatusesInUse() const {
  std::set<std::string> statuses;
  for (const auto& [status, ids] : by_status_) statuses.insert(status);
  return statuses;
}

std::vector<int64_t> JobTable::WithStatus(const std::string& status) const {
  const auto found = by_status_.find(status);
  if (found == by_status_.end()) return {};
  return {found->second.begin(), found->second.end()};
}

}  // namespace ampsim
