#include "client/cli/ui/datasets.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_join.h"
#include "advice/commands.h"
#include "client/cli/views/health_view.h"
#include "client/cli/views/message_view.h"
#include "client/cli/views/progress_view.h"
#include "server/call/proto_time.h"
#include "server/json/writer.h"

namespace ampgw::cli::ui {
namespace {

// Less than this may be the time that a reply took.
constexpr absl::Duration kLeastClockOffset = absl::Seconds(2);

absl::Time ChangeTimeOf(const v1::Job& job) { return call::FromProto(job.updated_at()); }
absl::Time TimeOf(const v1::JobProgress& progress) {
  return call::FromProto(progress.observed_at());
}

bool IsSameState(const v1::Job& left, const v1::Job& right) {
  return left.id() == right.id() && left.status_text() == right.status_text() &&
         ChangeTimeOf(left) == ChangeTimeOf(right);
}

bool WillNotLast(const v1::DatasetHealth& row) {
  return row.pending() || row.health() == v1::HEALTH_UNKNOWN ||
         row.health() == v1::HEALTH_SYNCING || row.health() == v1::HEALTH_REFILLING ||
         row.health() == v1::HEALTH_FRESHNESS_UNKNOWN;
}

// Whether a later reading of the row's job gives cause to judge it again.
SurveySchedule::Cause CauseIn(const v1::JobProgress& later, const v1::DatasetHealth& row) {
  using Cause = SurveySchedule::Cause;
  if (!row.has_progress() || TimeOf(later) <= TimeOf(row.progress())) return Cause::kNone;
  if (later.tables_size() != row.progress().tables_size()) return Cause::kChange;
  const bool stood_still =
      row.health() == v1::HEALTH_WEDGED || row.health() == v1::HEALTH_FRESHNESS_UNKNOWN;
  return stood_still && SlowestBlock(later) != SlowestBlock(row.progress()) ? Cause::kProgress
                                                                            : Cause::kNone;
}

std::string ArrayJson(const std::vector<std::string>& values) {
  return absl::StrCat("[", absl::StrJoin(values, ","), "]");
}

std::string AdviceJson(const v1::DatasetHealth& row) {
  std::vector<std::string> steps;
  for (const v1::Action& action : row.actions()) {
    const std::string command = advice::CommandFor(action);
    steps.push_back(command.empty() ? ampgw::json::StringMap({{"sentence", SentenceFor(action)}})
                                    : ampgw::json::StringMap({{"command", command}}));
  }
  return ArrayJson(steps);
}

}  // namespace

Datasets::~Datasets() {
  for (const auto& [name, dataset] : datasets_) records_.Remove(KeyOf(name));
}

void Datasets::BeginSnapshot() {
  for (const auto& [name, dataset] : datasets_) {
    if (!dataset.state.versions().empty()) unconfirmed_.insert(name);
  }
}

Datasets::Cause Datasets::EndSnapshot(absl::Time now) {
  const std::set<std::string> gone = std::exchange(unconfirmed_, {});
  for (const std::string& name : gone) {
    datasets_[name].state.Clear();
    datasets_[name].changed_at = now;
    Publish(name);
  }
  return gone.empty() ? Cause::kNone : Cause::kChange;
}

Datasets::Cause Datasets::NoteDataset(const v1::DatasetChange& change, absl::Time now) {
  const std::string name = change.dataset().namespace_() + "/" + change.dataset().name();
  unconfirmed_.erase(name);
  Dataset& dataset = datasets_[name];
  dataset.state = change.deleted() ? v1::DatasetState() : change.dataset();
  dataset.changed_at = now;
  Publish(name);
  return Cause::kChange;
}

Datasets::Cause Datasets::NoteJob(const v1::JobChange& change, absl::Time now) {
  const v1::Job& job = change.job();
  if (job.dataset().empty()) return Cause::kNone;
  HeardJob& heard = jobs_[job.manifest_hash()][job.id()];
  Cause cause = Cause::kNone;
  if (!IsSameState(heard.job, job) || heard.deleted != change.deleted() ||
      heard.job.has_error() != job.has_error()) {
    heard.changed_at = now;
    cause = Cause::kChange;
  }
  heard.job = job;
  heard.job.clear_descriptor_json();
  heard.deleted = change.deleted();
  if (change.has_progress()) {
    const bool moved = SlowestBlock(change.progress()) != SlowestBlock(heard.progress);
    if (moved && standstills_.NoteMove(job.manifest_hash(), now))
      cause = std::max(cause, Cause::kProgress);
    heard.progress = change.progress();
  }

  for (const std::string& name : names_[job.manifest_hash()]) {
    for (const v1::DatasetHealth& row : datasets_.at(name).rows) {
      if (row.job().id() == job.id()) cause = std::max(cause, CauseIn(change.progress(), row));
    }
    Publish(name);
  }
  return cause;
}

Datasets::Cause Datasets::NoteDeadWorkers(const v1::ControllerWatchState& state, absl::Time now) {
  std::set<std::string> dead;
  for (const v1::DeadWorker& worker : state.dead_workers()) {
    dead.insert(worker.node_id());
    workers_.try_emplace(worker.node_id());
  }
  bool changed = false;
  for (auto& [id, worker] : workers_) {
    if (worker.dead == dead.contains(id)) continue;
    worker = {!worker.dead, now};
    changed = true;
  }
  if (!changed) return Cause::kNone;
  for (const auto& [name, dataset] : datasets_) {
    if (!dataset.rows.empty()) Publish(name);
  }
  return Cause::kChange;
}

void Datasets::NoteSurvey(v1::ListDatasetHealthResponse survey, absl::Time began_at,
                          absl::Time now) {
  // A survey lacks a reading that the gateway has forgotten, and has a job's error only once.
  std::map<std::string, v1::DatasetHealth> earlier;
  for (auto& [name, dataset] : datasets_) {
    for (v1::DatasetHealth& row : std::exchange(dataset.rows, {}))
      earlier[row.manifest_hash()].Swap(&row);
  }
  names_.clear();
  standstills_.NoteSurvey(survey);
  judged_at_ = began_at;
  has_unread_ = in_doubt_ = false;
  for (v1::DatasetHealth& row : *survey.mutable_datasets()) {
    const v1::DatasetHealth& before = earlier[row.manifest_hash()];
    if (before.job().has_error() && IsSameState(before.job(), row.job()))
      *row.mutable_job() = before.job();
    if (row.has_progress()) {
      const absl::Duration offset =
          TimeOf(row.progress()) + call::FromProto(row.progress_age()) - now;
      if (absl::AbsDuration(offset - clock_offset_) > kLeastClockOffset) clock_offset_ = offset;
      row.clear_progress_age();
    } else if (row.has_job()) {
      if (before.has_progress()) *row.mutable_progress() = before.progress();
      has_unread_ |= TimeOf(row.progress()) < ChangeTimeOf(row.job());
    }
    has_unread_ |= row.pending();
    in_doubt_ |= WillNotLast(row);
    names_[row.manifest_hash()].insert(row.dataset());
    Dataset& dataset = datasets_[row.dataset()];
    dataset.rows.push_back(std::move(row));
  }
  for (auto& [hash, jobs] : jobs_) {
    std::erase_if(jobs, [this](const auto& heard) {
      return heard.second.deleted && heard.second.changed_at < judged_at_;
    });
  }
  for (auto next = datasets_.begin(); next != datasets_.end();) Publish(std::string(next++->first));
}

std::string Datasets::ManifestJson(const Dataset& dataset, v1::DatasetHealth row) const {
  bool outdated = dataset.changed_at >= judged_at_;
  if (const auto heard_of = jobs_.find(row.manifest_hash()); heard_of != jobs_.end()) {
    for (const auto& [id, heard] : heard_of->second) {
      outdated |=
          heard.changed_at >= judged_at_ && (heard.deleted || !IsSameState(heard.job, row.job()));
      if (id != row.job().id() || heard.deleted) continue;
      if (ChangeTimeOf(heard.job) > ChangeTimeOf(row.job()) ||
          (heard.job.has_error() && IsSameState(heard.job, row.job()))) {
        *row.mutable_job() = heard.job;
      }
      if (TimeOf(heard.progress) > TimeOf(row.progress())) {
        outdated |= CauseIn(heard.progress, row) == Cause::kChange;
        *row.mutable_progress() = heard.progress;
      }
    }
  }
  const auto worker = workers_.find(row.job().node_id());
  outdated |= worker != workers_.end() && worker->second.changed_at >= judged_at_;

  const std::optional<uint64_t> block = SlowestBlock(row.progress());
  return ampgw::json::Object()
      .Raw("row", ToJson(row))
      .Raw("outdated", outdated ? "true" : "false")
      .Raw("advice", AdviceJson(row))
      .Raw("block", block ? absl::StrCat(*block) : "null")
      .Raw("read_at", TimeJson(row.has_progress() ? TimeOf(row.progress()) - clock_offset_
                                                  : absl::InfinitePast()))
      .Json();
}

void Datasets::Publish(const std::string& name) {
  const Dataset& dataset = datasets_.at(name);
  if (dataset.rows.empty() && dataset.state.versions().empty()) {
    records_.Remove(KeyOf(name));
    datasets_.erase(name);
    return;
  }
  std::vector<std::string> manifests;
  manifests.reserve(dataset.rows.size());
  for (const v1::DatasetHealth& row : dataset.rows) manifests.push_back(ManifestJson(dataset, row));
  records_.Put(KeyOf(name), ampgw::json::Object()
                                .String("controller", controller_)
                                .String("name", name)
                                .Raw("state", ToJson(dataset.state))
                                .Raw("manifests", ArrayJson(manifests))
                                .Json());
}

std::string Datasets::KeyOf(const std::string& name) const {
  return absl::StrCat("dataset/", controller_, "/", name);
}

}  // namespace ampgw::cli::ui
