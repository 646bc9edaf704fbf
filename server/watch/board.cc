#include "server/watch/board.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "amp/gateway/v1/job_service.pb.h"
#include "server/amp/jobs.h"

namespace ampgw::watch {
namespace {

v1::WatchJobsResponse ChangeOf(const v1::Job& job) {
  v1::WatchJobsResponse piece;
  *piece.add_changes()->mutable_job() = job;
  return piece;
}

void AddPiece(const call::Bytes& piece, call::Wire& wire, size_t& room) {
  wire.push_back(piece);
  room -= std::min(room, piece->size());
}

}  // namespace

bool JobFilter::Matches(const Subject& subject) const {
  const bool in_namespace =
      absl::StartsWith(subject.dataset, ns) && subject.dataset.c_str()[ns.size()] == '/';
  return (ns.empty() || in_namespace) && (dataset.empty() || dataset == subject.dataset) &&
         (kind.empty() || kind == subject.kind);
}

Board::Cursor::Cursor(Board& board, const JobFilter& filter)
    : board_(board),
      filter_(filter),
      number_(++board.cursors_made_),
      start_(board.end()),
      position_(start_) {
  board_.cursors_[number_] = this;
}

bool Board::Cursor::Read(call::Wire& wire, size_t& room) {
  if (position_ < board_.first_) return false;
  if (next_id_.has_value() && !ReadSnapshot(wire, room)) return true;
  for (; position_ < board_.end() && room > 0; ++position_) {
    if (board_.IsFor(filter_, position_)) {
      AddPiece(board_.changes_[position_ - board_.first_].piece, wire, room);
    }
  }
  caught_up_ = position_ >= whole_at_;
  return true;
}

// Gives whether it has reached the last job.
bool Board::Cursor::ReadSnapshot(call::Wire& wire, size_t& room) {
  for (auto at = board_.entries_.lower_bound(*next_id_); at != board_.entries_.end(); ++at) {
    next_id_ = at->first;
    if (room == 0) return false;
    const Entry& entry = at->second;
    if (!entry.announced || entry.changed >= start_ || !filter_.Matches(*entry.subject)) continue;
    if (amp::IsSettled(entry.stamp.status) && !filter_.include_settled) continue;
    const bool with_progress =
        filter_.include_progress && entry.with_progress && entry.progressed < start_;
    AddPiece(with_progress ? entry.with_progress : entry.job, wire, room);
  }
  next_id_.reset();
  whole_at_ = board_.end();
  return true;
}

Board::Entry& Board::Enter(const v1::Job& job) {
  return entries_[job.id()] = {.stamp = Stamp::Of(job),
                               .subject = std::make_shared<const Subject>(
                                   Subject{job.dataset(), job.kind(), amp::IsSyncJob(job)}),
                               .job = call::Serialize(ChangeOf(job))};
}

void Board::Update(const v1::Job& job, absl::Span<const v1::JobEvent> events, absl::Time now) {
  const Entry before = entries_.at(job.id());
  Entry& entry = Enter(job);
  entry.has_error = job.has_error();
  entry.last_event_id = events.empty() ? before.last_event_id : events.back().id();
  // All that is new may be the error of a job that failed long ago.
  const bool old_news = before.announced && events.empty() && before.stamp == entry.stamp &&
                        amp::IsSettled(job.status());
  do {
    v1::WatchJobsResponse piece = ChangeOf(job);
    // Half a batch, so that one more change never takes a response far past the limit.
    for (size_t bytes = 0; !events.empty() && bytes < call::kMaxBatchBytes / 2;) {
      *piece.mutable_changes(0)->add_events() = events.front();
      bytes += events.front().ByteSizeLong();
      events.remove_prefix(1);
    }
    entry.changed = end();
    Log({job.id(), entry.subject, old_news ? Audience::kIncludeSettled : Audience::kAll,
         call::Serialize(piece), now});
  } while (!events.empty());
}

void Board::UpdateProgress(const v1::Job& job, const v1::JobProgress& progress, absl::Time now) {
  Entry& entry = entries_.at(job.id());
  v1::WatchJobsResponse piece = ChangeOf(job);
  *piece.mutable_changes(0)->mutable_progress() = progress;
  entry.with_progress = call::Serialize(piece);
  entry.progressed = end();
  Log({job.id(), entry.subject, Audience::kIncludeProgress, entry.with_progress, now});
}

void Board::Remove(int64_t id, absl::Time now) {
  const Entry entry = std::move(entries_.extract(id).mapped());
  v1::WatchJobsResponse piece;
  piece.ParseFromString(*entry.job);
  piece.mutable_changes(0)->set_deleted(true);
  Log({id, entry.subject, Audience::kAll, call::Serialize(piece), now});
}

void Board::Log(Change change) {
  backlog_bytes_ += change.piece->size();
  changes_.push_back(std::move(change));
}

bool Board::IsFor(const JobFilter& filter, uint64_t position) const {
  const Change& change = changes_[position - first_];
  if (!filter.Matches(*change.subject)) return false;
  if (change.audience == Audience::kAll) return true;
  if (change.audience == Audience::kIncludeSettled) return filter.include_settled;
  // A slow reader skips progress that has been overtaken.
  const auto entry = entries_.find(change.job_id);
  return filter.include_progress && entry != entries_.end() && entry->second.progressed <= position;
}

void Board::Trim(const Options& options, absl::Time now) {
  if (changes_.empty()) return;
  uint64_t needed = end();
  for (const auto& [number, cursor] : cursors_) {
    if (cursor->position_ >= first_) needed = std::min(needed, cursor->position_);
  }
  while (!changes_.empty()) {
    // One burst may exceed the limit, and readers that keep up must still get it.
    const bool overdue = backlog_bytes_ > options.max_backlog_bytes &&
                         now - changes_.front().at >= options.heartbeat_interval;
    if (first_ >= needed && !overdue) return;
    backlog_bytes_ -= changes_.front().piece->size();
    changes_.pop_front();
    ++first_;
  }
}

}  // namespace ampgw::watch
