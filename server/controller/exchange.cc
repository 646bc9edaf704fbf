// A controller's requests: queueing, sending, retrying, and what a failure means.
#include <algorithm>
#include <utility>

#include "absl/strings/str_replace.h"
#include "server/call/error.h"
#include "server/call/reasons.h"
#include "server/controller/controller.h"
#include "server/controller/errors.h"
#include "server/http/date.h"

namespace ampgw::controller {
namespace {

using Outcome = http::Reply::Outcome;

// A hung controller fails nothing until the read timeout, so silence raises the question too: each
// time this much more of it has passed, and when a caller gives up after a fair wait. The waits of
// impatient callers add up for as long as nothing at all is answered.
constexpr absl::Duration kSuspiciousSilence = absl::Milliseconds(2500);
constexpr absl::Duration kFairWait = absl::Milliseconds(400);

// Retries add at most a tenth to the load, after a first burst.
constexpr double kRetriesPerRead = 0.1;
constexpr double kRetryBurst = 10;
constexpr absl::Duration kFirstBackoff = absl::Milliseconds(25);
constexpr absl::Duration kLongestBackoff = absl::Seconds(1);

constexpr size_t kShortestSecret = 8;

bool Succeeded(const http::Reply& reply) {
  return reply.outcome == Outcome::kAnswered && reply.status / 100 == 2;
}

// Whether a controller that is down could have caused `failure`. A missing route counts, since a
// wrong URL looks the same.
bool RaisesQuestion(const absl::Status& failure) {
  return absl::IsInternal(failure) || absl::IsUnavailable(failure) ||
         absl::IsUnimplemented(failure);
}

bool WorthRetrying(const http::Reply& reply, const absl::Status& failure) {
  return reply.outcome == Outcome::kNotSent || reply.outcome == Outcome::kNoReply ||
         (reply.status >= 500 && absl::IsInternal(failure));
}

}  // namespace

Task<std::string> Controller::Read(Call call, Request request) {
  retry_debt_ = std::max(0.0, retry_debt_ - kRetriesPerRead);
  absl::Duration backoff = kFirstBackoff;
  int retries = 0;
  size_t failovers = 0;
  for (;;) {
    const async::Cancellation url = while_url_in_use_;
    absl::StatusOr<http::Reply> reply = co_await Attempt(call, request, /*write=*/false);
    if (reply.ok() && Succeeded(*reply)) co_return std::move(reply->body);

    const absl::Status failure = reply.ok() ? Interpret(call, request, *reply) : reply.status();
    if (!RaisesQuestion(failure)) co_return failure;
    if (reply.ok()) co_await Try(breaker_.Settle(call));
    if (url.cancelled() && ++failovers <= options_.urls.size()) continue;
    if (!reply.ok() || !WorthRetrying(*reply, failure) || retries++ >= options_.read_retries ||
        !SpendRetry()) {
      co_return failure;
    }
    async::Scheduler& scheduler = environment_.scheduler;
    co_await Try(async::Sleep(scheduler, call.cancellation, scheduler.Jitter(backoff, 0.5)));
    backoff = std::min(backoff * 2, kLongestBackoff);
  }
}

bool Controller::SpendRetry() {
  if (retry_debt_ + 1 > kRetryBurst) return false;
  retry_debt_ += 1;
  return true;
}

Task<std::string> Controller::Write(Call call, Request request, Touches touches) {
  const auto invalidate = [this, &touches] {
    if (touches.catalog) environment_.cache.Invalidate(name(), kCatalogGroup);
    if (!touches.dataset.empty()) environment_.cache.Invalidate(name(), touches.dataset);
  };
  // A caller that gives up will look whether the write happened, perhaps before Amp has replied.
  const async::Subscription when_abandoned = call.cancellation.OnCancel([this, &invalidate] {
    if (!breaker_.open()) invalidate();
  });
  const async::Cancellation url = while_url_in_use_;
  http::Reply reply = co_await Try(Attempt(call, request, /*write=*/true));
  if (reply.outcome == Outcome::kNotSent) {
    co_await Try(breaker_.Settle(call));
    if (url.cancelled()) reply = co_await Try(Attempt(call, request, /*write=*/true));
    if (reply.outcome == Outcome::kNotSent) co_return ErrorFromReply(name(), request, reply);
  }

  // Also after a failure: a registration is three commits, and any of them may have happened.
  invalidate();
  on_write_.Notify();

  if (!Succeeded(reply)) co_return co_await ExplainFailedWrite(call, request, reply);
  co_return std::move(reply.body);
}

Task<void> Controller::ExplainFailedWrite(Call call, const Request& request,
                                          const http::Reply& reply) {
  const absl::Status failure = Interpret(call, request, reply);
  // A proxy's 502 or 504 says that it got no reply either.
  const bool from_proxy =
      (reply.status == 502 || reply.status == 504) && call::HasReason(failure, reason::kHttpError);
  if (reply.outcome != Outcome::kAnswered || from_proxy) {
    if (RaisesQuestion(failure)) breaker_.Suspect(call);
    co_return OutcomeUnknown(failure);
  }
  if (!RaisesQuestion(failure)) co_return failure;
  const absl::Status health = co_await breaker_.Settle(call.Detached());
  if (health.ok()) co_return failure;
  co_return reply.status >= 500 ? OutcomeUnknown(failure) : health;
}

Task<http::Reply> Controller::Attempt(Call call, const Request& request, bool write) {
  co_await Try(retired_.status());
  if (breaker_.open()) co_await Try(breaker_.Admit(call));

  const async::Cancellation attempt;
  const async::Subscription ends[] = {attempt.Follow(call.cancellation), attempt.Follow(retired_),
                                      attempt.Follow(breaker_.while_closed())};
  const Gate::Pass pass = co_await Try(gate_.Enter(attempt, write || call.for_write));
  const async::Subscription ends_with_url = attempt.Follow(while_url_in_use_);

  // Nothing cancels a write from here on.
  call.cancellation = write ? async::Cancellation() : attempt;
  http::Request prepared = Prepare(call, request, url_index_);
  prepared.resendable = !write;
  prepared.timeout = write ? options_.write_timeout : options_.read_timeout;
  co_return co_await Transfer(std::move(call), request, std::move(prepared),
                              /*raises_question=*/true);
}

Task<http::Reply> Controller::Transfer(Call call, const Request& request, http::Request prepared,
                                       bool raises_question) {
  co_await Try(call.cancellation.status());
  async::Scheduler& scheduler = environment_.scheduler;
  const absl::Time started_at = scheduler.Now();
  silent_since_ = std::min(silent_since_, started_at);
  std::optional<http::Reply> reply;
  async::Signal arrived(scheduler);
  const std::unique_ptr<http::Transfer> transfer =
      environment_.transport.Start(std::move(prepared), [&reply, &arrived](http::Reply result) {
        reply = std::move(result);
        arrived.Notify();
      });

  while (!reply.has_value() && !call.cancellation.cancelled()) {
    (co_await arrived.Wait(call.cancellation, kSuspiciousSilence)).IgnoreError();
    if (raises_question && !reply.has_value() && !breaker_.open() &&
        scheduler.Now() - std::min(started_at, silent_since_) >= kFairWait) {
      breaker_.Suspect(call);
    }
  }
  if (!retired_.cancelled()) {
    environment_.metrics.AmpRequest(name(), request.route, reply.has_value() ? reply->status : 0,
                                    scheduler.Now() - started_at);
  }
  if (!reply.has_value()) co_return call.cancellation.status();
  silent_since_ = absl::InfiniteFuture();
  // A failure may be a proxy's, with the proxy's clock.
  if (const std::optional<absl::Time> date = http::ParseDate(reply->date);
      date && Succeeded(*reply)) {
    const absl::Time now = scheduler.WallTime();
    clock_offset_.Observe(*date, now - (scheduler.Now() - started_at), now);
  }
  co_return *std::move(reply);
}

http::Request Controller::Prepare(const Call& call, const Request& request,
                                  size_t url_index) const {
  http::Request prepared;
  prepared.method = request.method;
  prepared.url = options_.urls[url_index] + request.target;
  prepared.body = request.body;
  prepared.connect_timeout = options_.connect_timeout;
  prepared.max_reply_bytes = options_.max_reply_bytes;
  prepared.ca_file = options_.ca_file;
  prepared.proxy = options_.proxy;
  const auto add = [&prepared](const char* header, absl::string_view value) {
    if (!value.empty()) prepared.headers.emplace_back(header, value);
  };
  if (!Token(call).empty()) add("Authorization", absl::StrCat("Bearer ", Token(call)));
  if (!request.body.empty()) add("Content-Type", "application/json");
  add("If-Match", request.if_match);
  add("traceparent", call.origin->traceparent);
  add("x-request-id", call.origin->request_id);
  return prepared;
}

absl::Status Controller::Interpret(const Call& call, const Request& request,
                                   const http::Reply& reply) {
  const absl::string_view token = Token(call);
  http::Reply told = reply;
  // An error that quotes the token must not hand it on. A very short one would match plain words.
  if (token.size() >= kShortestSecret) absl::StrReplaceAll({{token, "[token]"}}, &told.body);
  absl::Status failure = ErrorFromReply(name(), request, told);
  if (!absl::IsUnauthenticated(failure)) return failure;

  environment_.cache.Forget(name(), CredentialKey(call));
  const std::string advice =
      options_.forward_token
          ? absl::StrCat("send a valid Amp token as the metadata amp-token-", name())
          : "the gateway's own token for this controller is missing or wrong";
  return call::Error(failure.code(), call::InfoOf(failure),
                     absl::StrCat(failure.message(), " (", advice, ")"));
}

}  // namespace ampgw::controller
