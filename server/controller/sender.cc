#include "server/controller/sender.h"

#include <algorithm>
#include <memory>
#include <optional>

#include "server/async/wait.h"
#include "server/controller/credential.h"
#include "server/http/date.h"

namespace ampgw::controller {
namespace {

// A hung controller fails nothing until the read timeout, so silence raises the question too: each
// time this much more of it has passed, and when a caller gives up after a fair wait. The waits of
// impatient callers add up for as long as nothing at all is answered.
constexpr absl::Duration kSuspiciousSilence = absl::Milliseconds(2500);
constexpr absl::Duration kFairWait = absl::Milliseconds(400);

}  // namespace

Task<http::Reply> Sender::Send(Call call, const Request& request, std::string url,
                               Purpose purpose) {
  co_await Try(call.cancellation.status());
  async::Scheduler& scheduler = environment_.scheduler;
  const absl::Time started_at = scheduler.Now();
  silent_since_ = std::min(silent_since_, started_at);
  std::optional<http::Reply> reply;
  async::Signal arrived(scheduler);
  const std::unique_ptr<http::Transfer> transfer = environment_.transport.Start(
      Prepare(call, request, url, purpose), [&reply, &arrived](http::Reply result) {
        reply = std::move(result);
        arrived.Notify();
      });

  while (!reply.has_value() && !call.cancellation.cancelled()) {
    (co_await arrived.Wait(call.cancellation, kSuspiciousSilence)).IgnoreError();
    if (purpose != Purpose::kHealthCheck && !reply.has_value() &&
        scheduler.Now() - std::min(started_at, silent_since_) >= kFairWait) {
      on_silence_(call);
    }
  }
  if (!retired_.cancelled()) {
    environment_.metrics.AmpRequest(options_.name, request.route,
                                    reply.has_value() ? reply->status : 0,
                                    scheduler.Now() - started_at);
  }
  if (!reply.has_value()) co_return call.cancellation.status();
  silent_since_ = absl::InfiniteFuture();
  // A failure may be a proxy's, with the proxy's clock.
  if (const std::optional<absl::Time> date = http::ParseDate(reply->date);
      date && reply->succeeded()) {
    const absl::Time now = scheduler.WallTime();
    clock_offset_.Observe(*date, now - (scheduler.Now() - started_at), now);
  }
  co_return *std::move(reply);
}

http::Request Sender::Prepare(const Call& call, const Request& request, const std::string& url,
                              Purpose purpose) const {
  http::Request prepared;
  prepared.method = request.method;
  prepared.url = url + request.target;
  prepared.body = request.body;
  prepared.resendable = purpose != Purpose::kWrite;
  prepared.timeout = purpose == Purpose::kRead    ? options_.read_timeout
                     : purpose == Purpose::kWrite ? options_.write_timeout
                                                  : options_.health_timeout;
  prepared.connect_timeout = options_.connect_timeout;
  prepared.max_reply_bytes = options_.max_reply_bytes;
  prepared.ca_file = options_.ca_file;
  prepared.proxy = options_.proxy;
  const auto add = [&prepared](const char* header, absl::string_view value) {
    if (!value.empty()) prepared.headers.emplace_back(header, value);
  };
  const absl::string_view token = TokenFor(options_, call);
  if (!token.empty()) add("Authorization", absl::StrCat("Bearer ", token));
  if (!request.body.empty()) add("Content-Type", "application/json");
  add("If-Match", request.if_match);
  add("traceparent", call.origin->traceparent);
  add("x-request-id", call.origin->request_id);
  return prepared;
}

}  // namespace ampgw::controller
