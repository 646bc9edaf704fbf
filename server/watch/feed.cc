#include "server/watch/feed.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "server/call/proto_time.h"

namespace ampgw::watch {
namespace {

// Hurried readings come at most this often in one poll interval, after a burst of a few.
constexpr int kHurriedReadingsPerInterval = 10;
constexpr int kSpareHurriedReadings = 2;
// Under a steady flow of writes no answer is ever newer than the last one, so this many will do.
constexpr int kEnoughOvertakenAnswers = 3;

}  // namespace

Feed::Feed(const amp::Upstream& upstream, std::shared_ptr<Source> source, absl::string_view kind)
    : source_(std::move(source)),
      upstream_(upstream.With(upstream.call.Detached())),
      kind_(kind),
      wake_(scheduler()) {
  EndWith(upstream_.controller->retired());
}

Feed::Feed(std::shared_ptr<Feed> parent, Pacer Budget::*pacer, absl::string_view kind)
    : parent_(std::move(parent)),
      source_(parent_->source_),
      upstream_(parent_->upstream_.With(parent_->upstream_.call.Detached())),
      pacer_(&(*source_->budget.*pacer)),
      kind_(kind),
      wake_(scheduler()),
      follows_outage_(parent_->on_outage_change_.Add([this] { OutageChanged(); })) {
  EndWith(parent_->upstream_.call.cancellation);
}

void Feed::EndWith(const async::Cancellation& owner) {
  follows_owner_ = upstream_.call.cancellation.Follow(owner);
  tells_end_ = upstream_.call.cancellation.OnCancel([this] { Changed(); });
}

void Feed::Start() {
  // Posted, so that streams which arrive together share the first reading.
  scheduler().Post([self = shared_from_this()] { async::Spawn(Run(self)); });
}

const Outage& Feed::outage() const {
  const Outage& inherited = parent_ ? parent_->outage() : source_->down;
  return inherited ? inherited : trouble_;
}

bool Feed::Confirm(Tick since) {
  const Tick needed = std::max(since, source_->last_write);
  if (answered_ > (overtaken_ < kEnoughOvertakenAnswers ? needed : since)) return true;
  awaited_ = true;
  if (asking_ <= needed) Hurry();
  return false;
}

void Feed::Hurry() {
  urgent_ = true;
  if (routine_wait_.has_value()) routine_wait_->Cancel(absl::AbortedError("now urgent"));
  ReadBy(scheduler().Now());
}

void Feed::StartOver() {
  not_before_ = std::min(not_before_, spacing_);
  in_vain_since_ = absl::InfiniteFuture();
  hopeless_ = false;
  Hurry();
  wake_.Notify();
}

void Feed::ReadBy(absl::Time time) {
  if (time >= due_) return;
  due_ = time;
  wake_.Notify();
}

void Feed::Answered(Tick asked) {
  answered_ = std::max(answered_, asked);
  overtaken_ = asked < source_->last_write ? std::min(overtaken_ + 1, kEnoughOvertakenAnswers) : 0;
  reading_answered_ = true;
  if (std::exchange(awaited_, false)) Changed();
}

void Feed::Changed() {
  changed_ = asking_ != 0 && ended().ok();
  if (changed_) return;
  // A listener may let go of this feed.
  const std::shared_ptr<Feed> self = shared_from_this();
  on_change_.Notify();
}

void Feed::OutageChanged() {
  const std::shared_ptr<Feed> self = shared_from_this();
  on_outage_change_.Notify();
  on_change_.Notify();
}

void Feed::ExpectAnswer() {
  const absl::Duration patience = options().outage_after + 2 * usual_time_;
  overdue_ = scheduler().After(patience, [this, patience] {
    NoteTrouble(absl::StrCat("a poll has had no answer for ",
                             absl::FormatDuration(absl::Trunc(patience, absl::Milliseconds(100)))));
  });
}

Task<void> Feed::Run(std::shared_ptr<Feed> self) {
  for (;;) {
    co_await Try(self->ended());
    const absl::Time planned = std::max(self->due_, self->not_before_);
    const absl::Duration wait = planned - self->scheduler().Now();
    if (wait > absl::ZeroDuration()) {
      co_await Try(self->wake_.Wait(self->upstream_.call.cancellation, wait));
    } else {
      co_await Try(self->ReadOnce());
    }
  }
}

Task<Pacer::Turn> Feed::TakeTurn() {
  const async::Cancellation& cancellation = upstream_.call.cancellation;
  if (pacer_ == nullptr) co_return Pacer::Turn{.started_at = scheduler().Now()};
  if (!urgent_) {
    const async::Subscription follows = routine_wait_.emplace().Follow(cancellation);
    absl::StatusOr<Pacer::Turn> turn = co_await pacer_->Enter(*routine_wait_, /*urgent=*/false);
    routine_wait_.reset();
    if (turn.ok()) co_return turn;
  }
  co_return co_await pacer_->Enter(cancellation, /*urgent=*/true);
}

Task<void> Feed::ReadOnce() {
  const absl::Time planned = scheduler().Now();
  // Costly readings queue by design. A job's wait only when Amp leaves others unanswered.
  if (pacer_ == &source_->budget->jobs) ExpectAnswer();
  const absl::StatusOr<Pacer::Turn> turn = co_await TakeTurn();
  if (!turn.ok()) co_return turn.status();
  due_ = absl::InfiniteFuture();
  urgent_ = reading_answered_ = false;
  asking_ = NextTick();
  ExpectAnswer();

  const absl::Status outcome = co_await Read();

  overdue_ = {};
  asking_ = 0;
  if (pacer_ != nullptr) pacer_->Leave(*turn, outcome.ok());
  co_await Try(ended());
  finished_at_ = scheduler().Now();
  upstream_.controller->environment().metrics.PollLag(upstream_.name(), kind_,
                                                      finished_at_ - planned);
  Conclude(outcome, finished_at_ - turn->started_at);
  if (changed_) Changed();
  co_return absl::OkStatus();
}

void Feed::Conclude(const absl::Status& outcome, absl::Duration took) {
  if (!outcome.ok() || !reading_answered_) return NoteInVain(outcome, took);
  const absl::Duration interval = options().poll_interval;
  const absl::Duration gap = std::clamp(2 * took, interval / kHurriedReadingsPerInterval, interval);
  spacing_ = std::max(spacing_, finished_at_ - kSpareHurriedReadings * gap - gap) + gap;
  not_before_ = spacing_;
  usual_time_ = took;
  in_vain_since_ = absl::InfiniteFuture();
  hopeless_ = false;
  // Jitter only lengthens the period, so that it is a bound on the load.
  if (const absl::Duration period = Period(); period != absl::InfiniteDuration()) {
    ReadWithin(period + scheduler().Jitter(period / 40, 1));
  }
  if (std::exchange(trouble_, nullptr)) OutageChanged();
}

void Feed::NoteInVain(const absl::Status& outcome, absl::Duration took) {
  // The gateway's own token is the operator's to mend, so its refusal is only an outage.
  if (upstream_.controller->options().forward_token) {
    if (absl::IsPermissionDenied(outcome)) return End(outcome);
    Feed* root = this;
    while (root->parent_) root = root->parent_.get();
    if (absl::IsUnauthenticated(outcome)) return root->End(outcome);
  }
  const bool down = source_->down != nullptr;
  // The pacer forgives a long failure, so the feed itself sits out what it owes.
  const bool owes = pacer_ != nullptr && !down;
  const absl::Duration owed = owes ? took / pacer_->share() - took : absl::ZeroDuration();
  not_before_ = finished_at_ + std::max(options().poll_interval, owed);
  ReadBy(finished_at_);

  in_vain_since_ = down ? absl::InfiniteFuture() : std::min(in_vain_since_, finished_at_ - took);
  const bool hopeless = finished_at_ - in_vain_since_ >= options().resume_grace;
  changed_ |= std::exchange(hopeless_, hopeless) != hopeless;
  if (!outcome.ok()) {
    NoteTrouble(outcome.message());
  } else if (hopeless_) {
    NoteTrouble("Amp's answers are older than ones that it gave before: a replica may be lagging");
  }
}

void Feed::NoteTrouble(absl::string_view cause) {
  if (trouble_ && !source_->down) return;
  // Keeping the breaker's outage until this feed has caught up makes the two one outage.
  if (source_->down) {
    trouble_ = source_->down;
    return;
  }
  auto outage = std::make_shared<v1::ControllerOutage>();
  outage->set_controller(upstream_.name());
  *outage->mutable_since() = call::ToProto(scheduler().WallTime());
  outage->set_message(std::string(cause));
  trouble_ = std::move(outage);
  OutageChanged();
}

}  // namespace ampgw::watch
