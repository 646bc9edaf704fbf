#include "server/watch/roster.h"

#include <algorithm>
#include <limits>
#include <vector>

namespace ampgw::watch {
namespace {

constexpr int kGracesPerTombstone = 3;
constexpr int64_t kBeforeEveryEvent = std::numeric_limits<int64_t>::min();

}  // namespace

Roster::Roster(std::shared_ptr<Poller> poller)
    : poller_(std::move(poller)),
      created_(poller_->NextTick()),
      on_poller_change_(poller_->OnChange([this] { on_change_.Notify(); })) {}

void Roster::Take(const Listing& page) {
  // The first listing must be of every status, and from the top down.
  const bool fits = !highest_unlisted_.has_value() ||
                    (page.statuses == Statuses::kAll && page.highest >= *highest_unlisted_);
  if (page.asked < created_ || !fits) return;
  const absl::Time now = Now();
  board_.Trim(poller_->options(), now);
  std::erase_if(tombstones_, [now](const auto& dead) { return dead.second.until <= now; });

  for (auto job = page.jobs.rbegin(); job != page.jobs.rend(); ++job) NoteListed(*job, page);
  std::vector<int64_t> unlisted;
  for (auto at = board_.entries().lower_bound(page.lowest);
       at != board_.entries().end() && at->first <= page.highest; ++at) {
    if (page.WouldShow(at->second.stamp.status) && page.Find(at->first) == nullptr) {
      unlisted.push_back(at->first);
    }
  }
  for (const int64_t id : unlisted) NoteUnlisted(id, page);

  if (highest_unlisted_.has_value()) {
    highest_unlisted_ = page.is_last() ? std::nullopt : std::optional(page.lowest - 1);
  }
  ReadMoreErrors();
  Announce();
}

void Roster::NoteListed(const v1::Job& job, const Listing& page) {
  const int64_t id = job.id();
  const Stamp state = Stamp::Of(job);
  auto entry = board_.entries().find(id);
  if (entry != board_.entries().end() && entry->second.stamp.created_at != state.created_at) {
    Remove(id, /*for_good=*/true);
    entry = board_.entries().end();
  }
  if (entry != board_.entries().end()) {
    entry->second.missing_since = absl::InfiniteFuture();
    if (entry->second.stamp == state) return;
  } else if (id <= highest_unlisted_.value_or(0)) {
    return ReadWhatIsWanted(id, board_.Enter(job));
  } else {
    const auto dead = tombstones_.find(id);
    if (dead != tombstones_.end() && dead->second.created_at == state.created_at) return;
    Board::Entry& added = board_.Enter(job);
    added.announced = false;
    added.last_event_id = kBeforeEveryEvent;
  }
  if (followed_.contains(id)) return;
  Follow(id, page.asked - 1).Offer(job, page.asked);
  Absorb(id);
}

void Roster::NoteUnlisted(int64_t id, const Listing& page) {
  // The grace runs while the job is followed too, since its feed may be let go at any time.
  absl::Time& missing_since = board_.entries().at(id).missing_since;
  if (page.statuses == Statuses::kAll) missing_since = std::min(missing_since, Now());
  if (followed_.contains(id)) return;
  if (page.statuses == Statuses::kUnsettled) {
    Follow(id, page.asked);
    return Absorb(id);
  }
  // A replica that lags from before the job was made cannot have a newer one.
  if ((!page.jobs.empty() && page.jobs.front().id() > id) ||
      Now() - missing_since >= poller_->options().deletion_grace) {
    Remove(id, /*for_good=*/true);
  }
}

void Roster::NoteDeletion(const Deletion& deletion) {
  if (deletion.id.has_value() && board_.entries().contains(*deletion.id)) {
    Follow(*deletion.id, poller_->NextTick());
  }
  if (deletion.statuses.empty()) return;
  for (auto& [id, entry] : board_.entries()) {
    if (deletion.Covers(id, entry.stamp.status)) entry.missing_since = absl::InfinitePast();
  }
}

void Roster::Remove(int64_t id, bool for_good) {
  if (for_good) {
    tombstones_[id] = {board_.entries().at(id).stamp.created_at,
                       Now() + kGracesPerTombstone * poller_->options().resume_grace};
  }
  board_.Remove(id, Now());
  Release(id);
}

JobFeed& Roster::Follow(int64_t id, Tick since) {
  Followed& followed = followed_[id];
  followed.since = std::max(followed.since, since);
  unread_.insert(id);
  announced_.quiet = false;
  if (!followed.job) {
    followed.job = Poller::HoldJob(poller_, id);
    followed.job->ExpectToExist();
    followed.on_job_change = followed.job->OnChange([this, id] { Absorb(id); });
  }
  return *followed.job;
}

void Roster::Release(int64_t id) {
  lacking_errors_.erase(id);
  unread_.erase(id);
  troubled_.erase(id);
  const auto followed = followed_.find(id);
  if (followed == followed_.end()) return;
  // Letting go of a feed ends it, and that is no news.
  followed->second.on_job_change.reset();
  followed->second.on_progress_change.reset();
  followed_.erase(followed);
}

void Roster::Absorb(int64_t id) {
  if (!poller_->ended().ok()) return;
  Announce();
  Followed& followed = followed_.at(id);
  JobFeed& feed = *followed.job;
  Board::Entry& entry = board_.entries().at(id);
  // After a rebuild one of the two is of the old job, and listings sort that out.
  const bool same_job = !feed.known() || feed.stamp().created_at == entry.stamp.created_at;
  if (feed.known() && same_job) AbsorbJob(feed, entry);
  if (!feed.ended().ok()) {
    return same_job ? Remove(id, /*for_good=*/!absl::IsOutOfRange(feed.ended())) : Release(id);
  }

  if (unread_.contains(id) && feed.Confirm(followed.since)) unread_.erase(id);
  if (feed.known() && feed.stamp() == entry.stamp) AbsorbProgress(followed, entry);
  if (followed.progress ? followed.progress->outage() : feed.outage()) {
    troubled_.insert(id);
  } else {
    troubled_.erase(id);
  }
  const bool done = feed.stamp() == entry.stamp && feed.fit() == Fit::kExact && !followed.progress;
  if (!unread_.contains(id) && (done || !same_job)) Release(id);
}

void Roster::AbsorbJob(const JobFeed& feed, Board::Entry& entry) {
  const JobLog& log = feed.log();
  if (log.IsOlder(feed.stamp(), entry.stamp)) return;
  const size_t place = entry.last_event_id.has_value() ? log.PlaceAfterId(*entry.last_event_id)
                                                       : log.PlaceAfter(entry.stamp);
  // Once the job moves on, its stamp no longer says which events its readers have had.
  if (!entry.last_event_id.has_value() && (log.Explains(entry.stamp) || feed.log_complete())) {
    entry.last_event_id = place == 0 ? kBeforeEveryEvent : log.events()[place - 1].id();
  }
  if (!entry.last_event_id.has_value() && feed.stamp() != entry.stamp) return;
  const auto events = absl::MakeConstSpan(log.events()).subspan(place);
  if (!entry.announced || !events.empty() || feed.stamp() != entry.stamp ||
      (feed.job().has_error() && !entry.has_error)) {
    board_.Update(feed.job(), events, Now());
  }
}

void Roster::AbsorbProgress(Followed& followed, const Board::Entry& entry) {
  const int64_t id = followed.job->id();
  const bool wanted = WantsProgress(entry);
  const bool running = entry.stamp.status == v1::JOB_STATUS_RUNNING;
  if (!followed.progress && wanted && running) {
    followed.progress = HoldProgress(followed.job);
    followed.on_progress_change = followed.progress->OnChange([this, id] { Absorb(id); });
    followed.progress_version = 0;
  }
  if (!followed.progress) return;
  const std::shared_ptr<const Reading>& reading = followed.progress->reading();
  if (reading && (followed.progress_version != reading->version ||
                  (!entry.with_progress && followed.progress->follows_job()))) {
    followed.progress_version = reading->version;
    board_.UpdateProgress(followed.job->job(), reading->progress, Now());
  }
  // One last reading follows the end of the run.
  if (!wanted || (!running && followed.progress->has_last_word()) ||
      !followed.progress->ended().ok()) {
    followed.on_progress_change.reset();
    followed.progress.reset();
  }
}

void Roster::AddFilter(const JobFilter& filter) {
  if (++filters_[filter] > 1) return;
  for (auto at = board_.entries().begin(); at != board_.entries().end();) {
    const auto& [id, entry] = *at++;
    ReadWhatIsWanted(id, entry);
  }
  ReadMoreErrors();
}

void Roster::RemoveFilter(const JobFilter& filter) {
  if (--filters_[filter] > 0) return;
  filters_.erase(filter);
  if (!filter.include_progress || filters_.empty()) return;
  for (auto at = followed_.begin(); at != followed_.end();) Absorb((at++)->first);
}

bool Roster::WantsProgress(const Board::Entry& entry) const {
  return entry.subject->fills_tables &&
         std::any_of(filters_.begin(), filters_.end(), [&entry](const auto& use) {
           return use.first.include_progress && use.first.Matches(*entry.subject);
         });
}

bool Roster::WantsError(const Board::Entry& entry) const {
  return amp::IsFailure(entry.stamp.status) && !entry.has_error &&
         std::any_of(filters_.begin(), filters_.end(), [&entry](const auto& use) {
           return (use.first.include_settled || !amp::IsSettled(entry.stamp.status)) &&
                  use.first.Matches(*entry.subject);
         });
}

void Roster::ReadWhatIsWanted(int64_t id, const Board::Entry& entry) {
  if (WantsError(entry)) lacking_errors_.insert(id);
  if (entry.stamp.status != v1::JOB_STATUS_RUNNING || !WantsProgress(entry)) return;
  Follow(id, 0);
  Absorb(id);
}

void Roster::ReadMoreErrors() {
  while (!lacking_errors_.empty() && unread_.size() < amp::kRequestsPerCall) {
    // The newest are the likeliest to matter.
    const int64_t id = lacking_errors_.extract(std::prev(lacking_errors_.end())).value();
    Follow(id, 0);
    Absorb(id);
  }
}

Outage Roster::OutageFor(const JobFilter& filter) {
  if (poller_->outage()) return poller_->outage();
  for (const int64_t id : troubled_) {
    if (!filter.Matches(*board_.entries().at(id).subject)) continue;
    const Followed& followed = followed_.at(id);
    const bool with_progress = filter.include_progress && followed.progress;
    const Outage& outage = with_progress ? followed.progress->outage() : followed.job->outage();
    if (outage) return outage;
  }
  return nullptr;
}

void Roster::Announce() {
  if (std::exchange(announcing_, true)) return;
  announcement_ = poller_->scheduler().After(absl::ZeroDuration(), [this] {
    if (poller_->ended().ok()) ReadMoreErrors();
    announcing_ = false;
    const Summary now{board_.end(), quiet(), !troubled_.empty()};
    if (std::exchange(announced_, now) != now || now.troubled) on_change_.Notify();
  });
}

}  // namespace ampgw::watch
