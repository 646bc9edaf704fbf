#include "server/watch/job_index.h"

#include "absl/strings/match.h"
#include "amp/gateway/v1/job_service.pb.h"
#include "server/amp/composites.h"
#include "server/amp/jobs.h"

namespace ampgw::watch {
namespace {

v1::WatchJobsResponse ChangeOf(const v1::Job& job) {
  v1::WatchJobsResponse piece;
  *piece.add_changes()->mutable_job() = job;
  return piece;
}

using Audience = IndexChange::Audience;

}  // namespace

bool JobFilter::Matches(const JobLabels& labels) const {
  const bool in_namespace =
      absl::StartsWith(labels.dataset, ns) && labels.dataset.c_str()[ns.size()] == '/';
  return (ns.empty() || in_namespace) && (dataset.empty() || dataset == labels.dataset) &&
         (kind.empty() || kind == labels.kind) && (!caller || caller->MayRead(labels.dataset));
}

v1::Job JobOf(const call::Bytes& piece) {
  v1::WatchJobsResponse response;
  response.ParseFromString(*piece);
  return std::move(*response.mutable_changes(0)->mutable_job());
}

call::Bytes TakeChange(const v1::Job& job, absl::Span<const v1::JobEvent>& events) {
  v1::WatchJobsResponse piece = ChangeOf(job);
  // Half a batch, so that one more change never takes a response far past the limit.
  for (size_t bytes = 0; !events.empty() && bytes < call::kMaxBatchBytes / 2;) {
    *piece.mutable_changes(0)->add_events() = events.front();
    bytes += events.front().ByteSizeLong();
    events.remove_prefix(1);
  }
  return call::Serialize(piece);
}

JobIndex::Reader::Reader(JobIndex& index, const JobFilter& filter,
                         std::optional<int64_t> snapshot_from)
    : cursor(index, filter.include_progress ? 0 : snapshot_from),
      snapshot_from(snapshot_from),
      checkpoint(index.checkpoint()) {}

bool JobIndex::Read(Reader& reader, const JobFilter& filter, Batch& batch) const {
  const auto on_row = [&](int64_t id, const IndexedJob& entry) {
    if (!entry.visible || !filter.Matches(*entry.labels)) return;
    const bool replayed = reader.replayed.contains(id);
    if (amp::IsSettled(entry.stamp.status) && !filter.include_settled && !replayed) return;
    if (filter.include_progress && entry.with_progress &&
        entry.progressed < reader.cursor.start()) {
      batch.Add(entry.with_progress);
    } else if (!replayed && reader.snapshot_from.has_value() && id >= *reader.snapshot_from) {
      batch.Add(entry.job);
    }
  };
  return reader.cursor.Read(batch, on_row, [&](const IndexChange& change, uint64_t position) {
    if (IsFor(filter, change, position)) batch.Add(change.piece);
    if (change.checkpoint) reader.checkpoint = change.checkpoint;
  });
}

const std::shared_ptr<const Checkpoint>& JobIndex::checkpoint() const {
  const auto creation = [](const auto& row) {
    return JobTime{absl::ToUnixMicros(row.second.stamp.created_at), row.first};
  };
  return rows().empty() ? checkpoints_.Build({}, {})
                        : checkpoints_.Build(creation(*rows().begin()), creation(*rows().rbegin()));
}

IndexedJob& JobIndex::Enter(const v1::Job& job) {
  unknown_.erase(job.id());
  if (job.status() == v1::JOB_STATUS_UNSPECIFIED) unknown_.insert(job.id());
  return rows()[job.id()] = {.stamp = Stamp::Of(job),
                             .labels = std::make_shared<const JobLabels>(JobLabels{
                                 job.dataset(), job.kind(), amp::IsSyncJob(job), job.node_id()}),
                             .job = call::Serialize(ChangeOf(job))};
}

void JobIndex::Introduce(const v1::Job& job, absl::Span<const v1::JobEvent> earlier,
                         absl::Time now) {
  const std::shared_ptr<const JobLabels> unnamed = rows().at(job.id()).labels;
  const auto named = std::make_shared<JobLabels>(*unnamed);
  named->dataset = job.dataset();
  while (!earlier.empty()) {
    Append({job.id(), named, Audience::kAll, TakeChange(job, earlier), nullptr, unnamed}, now);
  }
}

void JobIndex::Update(v1::Job job, absl::Span<const v1::JobEvent> events, absl::Time now) {
  const IndexedJob before = rows().at(job.id());
  if (job.dataset().empty() && !before.labels->dataset.empty())
    amp::KeepName(JobOf(before.job), job);
  IndexedJob& entry = Enter(job);
  entry.has_error = job.has_error();
  entry.last_event_id = events.empty() ? before.last_event_id : events.back().id();
  // All that is new may be the error of a job that failed long ago.
  const bool only_error_is_new = before.visible && events.empty() && before.stamp == entry.stamp &&
                                 amp::IsSettled(job.status());
  const Audience audience = only_error_is_new ? Audience::kIncludeSettled : Audience::kAll;
  do {
    IndexChange change{job.id(), entry.labels, audience, TakeChange(job, events)};
    if (events.empty()) change.checkpoint = checkpoint();
    entry.changed = Append(std::move(change), now);
  } while (!events.empty());
}

void JobIndex::UpdateProgress(const v1::Job& job, const v1::JobProgress& progress, absl::Time now) {
  IndexedJob& entry = rows().at(job.id());
  v1::WatchJobsResponse piece = ChangeOf(job);
  *piece.mutable_changes(0)->mutable_progress() = progress;
  entry.with_progress = call::Serialize(piece);
  entry.progressed =
      Append({job.id(), entry.labels, Audience::kIncludeProgress, entry.with_progress}, now);
}

void JobIndex::Remove(int64_t id, absl::Time now) {
  unknown_.erase(id);
  const IndexedJob entry = std::move(rows().extract(id).mapped());
  checkpoints_.Erase(id);
  v1::WatchJobsResponse piece = ChangeOf(JobOf(entry.job));
  piece.mutable_changes(0)->set_deleted(true);
  Append({id, entry.labels, Audience::kAll, call::Serialize(piece), checkpoint()}, now);
}

bool JobIndex::IsFor(const JobFilter& filter, const IndexChange& change, uint64_t position) const {
  if (!filter.Matches(*change.labels)) return false;
  if (change.sent_as && filter.Matches(*change.sent_as)) return false;
  if (change.audience == Audience::kAll) return true;
  if (change.audience == Audience::kIncludeSettled) return filter.include_settled;
  // A slow reader skips progress that has been overtaken.
  const auto entry = rows().find(change.job_id);
  return filter.include_progress && entry != rows().end() && entry->second.progressed <= position;
}

}  // namespace ampgw::watch
