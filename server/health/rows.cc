#include "server/health/rows.h"

#include <algorithm>
#include <set>

#include "absl/strings/str_cat.h"
#include "server/amp/jobs.h"
#include "server/call/proto_time.h"

namespace ampgw::health {
namespace {

using Refs = std::vector<amp::DatasetRef>;
// By `namespace/name@hash`.
using RefSet = std::map<std::string, amp::DatasetRef>;

// `from`, and all that `next` leads to.
RefSet Reach(Refs from, const std::function<Refs(const std::string& hash)>& next) {
  RefSet reached;
  std::set<std::string> followed;
  while (!from.empty()) {
    const amp::DatasetRef pinned = std::move(from.back());
    from.pop_back();
    reached.emplace(pinned.ToString(), pinned);
    if (!followed.insert(pinned.revision).second) continue;
    for (amp::DatasetRef& one : next(pinned.revision)) from.push_back(std::move(one));
  }
  return reached;
}

Refs PinnedOf(const std::vector<Subject>& subjects,
              const std::function<bool(const Subject&)>& fits) {
  Refs pinned;
  for (const Subject& subject : subjects) {
    if (fits(subject)) pinned.push_back(subject.pinned);
  }
  return pinned;
}

bool StartsJob(const v1::Action& action) {
  return action.kind() == v1::ACTION_KIND_RESTART_JOB ||
         action.kind() == v1::ACTION_KIND_DEPLOY_DATASET;
}

void AddAdvice(const Facts& facts, const Finding& finding, const DatasetFilter& wanted,
               bool is_published, v1::DatasetHealth& row) {
  diagnosis::Actions actions = finding.actions;
  if (finding.root_cause && facts.Shows(finding.root_cause->ns)) {
    row.set_root_cause(facts.Named(*finding.root_cause).ToString());
    if (!wanted(finding.root_cause->Dataset())) {
      actions.push_back(
          diagnosis::OnDataset(v1::ACTION_KIND_DIAGNOSE_SYNC, facts.controller, row.root_cause()));
    }
  }
  const bool has_worker =
      facts.workers == nullptr ||
      std::any_of(facts.workers->begin(), facts.workers->end(), std::mem_fn(&v1::Worker::live));
  if (!has_worker && std::erase_if(actions, StartsJob) > 0) {
    actions.push_back(diagnosis::OnDataset(v1::ACTION_KIND_START_WORKER, facts.controller, ""));
  }
  for (v1::Action& action : actions) {
    // A rollout's apply decides when to give its job up.
    if (!is_published && finding.health != v1::HEALTH_WORKER_DEAD) action.set_safe(false);
    *row.add_actions() = std::move(action);
  }
}

void AddJob(const Facts& facts, const v1::Job& job, absl::Time now, v1::DatasetHealth& row) {
  const bool shown = facts.Shows(job.dataset());
  if (shown) {
    *row.mutable_job() = job;
    row.mutable_job()->clear_descriptor_json();
  }
  if (job.dataset() != row.dataset()) {
    absl::StrAppend(row.mutable_message(), " (shares the tables of ",
                    shown ? job.dataset() : "another namespace", ")");
  }
  const watch::Reading* reading = facts.ReadingOf(row.manifest_hash());
  if (reading == nullptr) return;
  v1::JobProgress& progress = *row.mutable_progress() = reading->progress;
  *row.mutable_progress_age() = call::ToProto(now - reading->asked_at);
  if (shown && progress.job().id() == job.id()) return;
  progress.clear_job();
  progress.clear_job_status();
  progress.clear_job_status_text();
}

}  // namespace

std::vector<Subject> ListSubjects(const inventory::Inventory& held, const DatasetFilter& wanted) {
  std::vector<Subject> subjects;
  std::vector<Subject> others;
  for (const auto& [dataset, list] : held.datasets()) {
    if (!wanted(dataset)) continue;
    const inventory::Versions& versions = held.VersionsOf(dataset);
    std::string latest = versions.latest_hash();
    // Amp does not resolve a manifest that crashes its handler.
    if (latest.empty() && !versions.versions().empty())
      latest = versions.versions(0).manifest_hash();
    if (amp::IsHash(latest)) subjects.push_back({inventory::RefTo(dataset, latest), true, true});
    for (const std::string& hash : held.HashesOf(dataset)) {
      const amp::DatasetRef pinned = inventory::RefTo(dataset, hash);
      const v1::Job* job = held.OwnSyncJob(pinned);
      if (hash == latest || job == nullptr) continue;
      const bool given_up = amp::IsStopping(*job) || job->status() == v1::JOB_STATUS_STOPPED ||
                            job->status() == v1::JOB_STATUS_CANCELLED;
      others.push_back({pinned, false, latest.empty() && hash == versions.dev_hash() && !given_up});
    }
  }
  subjects.insert(subjects.end(), others.begin(), others.end());
  return subjects;
}

std::vector<amp::DatasetRef> OrderOf(const inventory::Inventory& held,
                                     const std::vector<Subject>& subjects) {
  const Refs roots = PinnedOf(subjects, [](const Subject&) { return true; });
  std::map<std::string, const amp::DatasetRef*> names;
  for (const amp::DatasetRef& root : roots) names.emplace(root.revision, &root);
  Refs order = held.SourcesFirst(roots);
  for (amp::DatasetRef& pinned : order) {
    if (const auto name = names.find(pinned.revision); name != names.end()) pinned = *name->second;
  }
  return order;
}

Report MakeRows(const Facts& facts, std::vector<Subject> subjects, const Verdicts& verdicts,
                const DatasetFilter& wanted, absl::Time now) {
  const inventory::Inventory& held = facts.held;
  const auto sources_of = [&held](const std::string& hash) {
    Refs sources;
    for (const auto& [alias, source] : held.SourcesOf(hash)) sources.push_back(source);
    return sources;
  };
  const auto blamed_by = [&verdicts](const std::string& hash) {
    return verdicts.at(hash).whole.blamed;
  };
  const Refs served = PinnedOf(subjects, &Subject::is_served);
  const RefSet in_use = Reach(served, sources_of);
  const RefSet needed = Reach(served, blamed_by);
  const RefSet under_latest = Reach(PinnedOf(subjects, &Subject::is_latest), sources_of);

  RefSet further = Reach(PinnedOf(subjects, [](const Subject&) { return true; }), blamed_by);
  for (const Subject& subject : subjects) further.erase(subject.pinned.ToString());
  for (const auto& [name, pinned] : further) {
    if (wanted(pinned.Dataset())) subjects.push_back({pinned});
  }

  Report rows;
  rows.reserve(subjects.size());
  for (const auto& [pinned, is_latest, is_served] : subjects) {
    const Verdict& verdict = verdicts.at(pinned.revision);
    const std::string name = pinned.ToString();
    v1::DatasetHealth& row = rows.emplace_back();
    row.set_controller(facts.controller);
    row.set_dataset(pinned.Dataset());
    row.set_manifest_hash(pinned.revision);
    for (std::string& version : held.VersionsHolding(pinned)) row.add_versions(std::move(version));
    row.set_role(is_latest                ? v1::MANIFEST_ROLE_LATEST
                 : row.versions().empty() ? v1::MANIFEST_ROLE_UNPUBLISHED
                                          : v1::MANIFEST_ROLE_OTHER_VERSION);
    row.set_health(verdict.whole.health);
    row.set_message(verdict.whole.message);
    row.set_pending(verdict.whole.pending);
    row.set_depth(verdict.depth);
    row.set_in_use(in_use.contains(name));
    row.set_trouble(IsBad(row.health()) && needed.contains(name));
    for (const amp::DatasetRef& source : sources_of(pinned.revision)) {
      if (facts.Shows(source.ns)) row.add_sources(source.ToString());
    }
    AddAdvice(facts, verdict.whole, wanted, !row.versions().empty() || under_latest.contains(name),
              row);
    if (verdict.job != nullptr) AddJob(facts, *verdict.job, now, row);
  }
  return rows;
}

}  // namespace ampgw::health
