#include "server/watch/feed.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "server/call/proto_time.h"

namespace ampgw::watch {
namespace {

// If writes keep arriving, no answer is newer than the last write. This many in a row then count
// as fresh.
constexpr int kEnoughOvertakenAnswers = 3;

}  // namespace

Outage NewOutage(const amp::Upstream& upstream, absl::string_view cause) {
  auto outage = std::make_shared<v1::ControllerOutage>();
  outage->set_controller(upstream.name());
  *outage->mutable_since() = call::ToProto(upstream.scheduler().WallTime());
  outage->set_message(std::string(cause));
  return outage;
}

Feed::Feed(const amp::Upstream& upstream, std::shared_ptr<PollContext> context,
           absl::string_view kind)
    : context_(std::move(context)),
      upstream_(upstream.With(upstream.call.Detached())),
      kind_(kind),
      schedule_(scheduler(), options(), nullptr) {
  EndWith(upstream_.controller->retired());
}

Feed::Feed(std::shared_ptr<Feed> parent, Pacer Budget::*pacer, absl::string_view kind)
    : parent_(std::move(parent)),
      context_(parent_->context_),
      upstream_(parent_->upstream_.With(parent_->upstream_.call.Detached())),
      kind_(kind),
      schedule_(scheduler(), options(), &(*context_->budget.*pacer)),
      follows_outage_(parent_->on_outage_change_.Add([this] { OutageChanged(); })) {
  EndWith(parent_->upstream_.call.cancellation);
}

void Feed::EndWith(const async::Cancellation& owner) {
  follows_owner_ = upstream_.call.cancellation.Follow(owner);
  tells_end_ = upstream_.call.cancellation.OnCancel([this] { Changed(); });
}

void Feed::Start() {
  // Posted, so that streams which arrive together share the first poll.
  scheduler().Post([self = shared_from_this()] { async::Spawn(Run(self)); });
}

const Outage& Feed::outage() const {
  const Outage& inherited = parent_ ? parent_->outage() : context_->down;
  return inherited ? inherited : own_outage_;
}

bool Feed::IsFresh(Tick since) const {
  return answered_ > since &&
         (answered_ > context_->last_write || overtaken_ >= kEnoughOvertakenAnswers);
}

void Feed::Refresh(Tick since) {
  if (IsFresh(since)) return;
  refreshing_ = true;
  if (asking_ <= std::max(since, context_->last_write)) PollSoon();
}

void Feed::RetryNow() {
  failing_since_ = absl::InfiniteFuture();
  failing_past_grace_ = false;
  schedule_.RetryNow();
}

void Feed::Answered(Tick asked) {
  answered_ = std::max(answered_, asked);
  overtaken_ = asked < context_->last_write ? std::min(overtaken_ + 1, kEnoughOvertakenAnswers) : 0;
  poll_answered_ = true;
  if (std::exchange(refreshing_, false)) Changed();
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
    ReportOutage(
        absl::StrCat("a poll has had no answer for ",
                     absl::FormatDuration(absl::Trunc(patience, absl::Milliseconds(100)))));
  });
}

Task<void> Feed::Run(std::shared_ptr<Feed> self) {
  for (;;) co_await Try(self->Poll());
}

Task<void> Feed::Poll() {
  co_await Try(schedule_.WaitUntilDue(upstream_.call.cancellation));
  const absl::Time due = scheduler().Now();
  // Costly polls are meant to queue. A poll of a job waits for its turn only when Amp leaves others
  // unanswered, so that wait counts towards an outage.
  if (kind_ == "jobs") ExpectAnswer();
  co_await Try(schedule_.TakeTurn(upstream_.call.cancellation));
  poll_answered_ = false;
  asking_ = NextTick();
  ExpectAnswer();

  const absl::Status outcome = co_await Read();

  overdue_ = {};
  asking_ = 0;
  const absl::Duration took = schedule_.Finish(outcome.ok());
  co_await Try(ended());
  upstream_.controller->environment().metrics.PollLag(upstream_.name(), kind_,
                                                      scheduler().Now() - due);
  if (outcome.ok() && poll_answered_) {
    schedule_.PlanAfterSuccess(took, Period());
    usual_time_ = took;
    failing_since_ = absl::InfiniteFuture();
    failing_past_grace_ = false;
    if (std::exchange(own_outage_, nullptr)) OutageChanged();
  } else {
    RecordFailedPoll(outcome, took);
  }
  if (changed_) Changed();
  co_return absl::OkStatus();
}

void Feed::RecordFailedPoll(const absl::Status& outcome, absl::Duration took) {
  if (absl::IsPermissionDenied(outcome) && context_->ends_when_denied) return End(outcome);
  // The gateway's own token is the operator's to mend, so its refusal is only an outage.
  if (absl::IsUnauthenticated(outcome) && upstream_.controller->options().forward_token) {
    Feed* root = this;
    while (root->parent_) root = root->parent_.get();
    return root->End(outcome);
  }
  const bool down = context_->down != nullptr;
  // One request that hung is retried at once, so that its outage lasts for one timeout.
  const bool repeated = !down && failing_since_ != absl::InfiniteFuture();
  schedule_.PlanAfterFailure(repeated ? took : absl::ZeroDuration());

  const absl::Time now = scheduler().Now();
  failing_since_ = down ? absl::InfiniteFuture() : std::min(failing_since_, now - took);
  const bool past_grace = now - failing_since_ >= options().resume_grace;
  changed_ |= std::exchange(failing_past_grace_, past_grace) != past_grace;
  // Amp's refusal may last, so an earlier cause must not stay in its place.
  if (absl::IsFailedPrecondition(outcome) && !down && own_outage_ &&
      own_outage_->message() != outcome.message()) {
    own_outage_ = nullptr;
  }
  if (!outcome.ok()) {
    ReportOutage(outcome.message());
  } else if (past_grace) {
    ReportOutage("Amp's answers are older than ones that it gave before: a replica may be lagging");
  }
}

void Feed::ReportOutage(absl::string_view cause) {
  if (own_outage_ && !context_->down) return;
  // Keeping the breaker's outage until this feed has caught up makes the two one outage.
  if (context_->down) {
    own_outage_ = context_->down;
    return;
  }
  own_outage_ = NewOutage(upstream_, cause);
  OutageChanged();
}

}  // namespace ampgw::watch
