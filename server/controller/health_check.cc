#include "server/controller/health_check.h"

#include "server/async/wait.h"
#include "server/async/when_all.h"
#include "server/call/error.h"
#include "server/call/reasons.h"
#include "server/controller/scrub.h"

namespace ampgw::controller {
namespace {

// Why a reply to `GET /workers` shows the controller to be down, or empty. That route needs the
// database, unlike `/healthz`.
std::string SignOfOutage(const http::Reply& reply) {
  if (reply.outcome == http::Reply::Outcome::kTooLarge) return "";
  if (reply.outcome != http::Reply::Outcome::kAnswered) return ScrubUrls(reply.failure);
  const std::string answer = absl::StrCat("GET /workers gave HTTP ", reply.status);
  if (reply.status >= 500) return absl::StrCat(answer, "; its database may be down");
  if (reply.status / 100 == 3 || reply.status == 404 || reply.status == 405) {
    return absl::StrCat(answer, "; its URL may not be that of Amp's Admin API");
  }
  return "";
}

struct CheckOutcome {
  http::Reply workers;
  bool process_answers = false;
};

Task<void> AskWorkers(Sender& sender, Call call, std::string url, CheckOutcome& outcome,
                      async::Cancellation over) {
  const Request request("GET", "/workers");
  absl::StatusOr<http::Reply> reply =
      co_await sender.Send(call, request, url, Purpose::kHealthCheck);
  over.Cancel(absl::CancelledError("the check is over"));
  outcome.workers = co_await Try(std::move(reply));
  co_return absl::OkStatus();
}

Task<void> AskProcess(Sender& sender, Call call, std::string url, absl::Duration delay,
                      CheckOutcome& outcome) {
  co_await Try(async::Sleep(sender.scheduler(), call.cancellation, delay));
  const Request request("GET", "/healthz");
  const http::Reply reply = co_await Try(sender.Send(call, request, url, Purpose::kHealthCheck));
  outcome.process_answers = reply.outcome == http::Reply::Outcome::kAnswered && reply.status == 200;
  co_return absl::OkStatus();
}

// Amp waits for its database for longer than a check lasts. So while `GET /workers` is silent,
// `/healthz` tells a database that is down from a controller that is, and delays nothing.
Task<CheckOutcome> CheckUrl(Sender& sender, Call call, std::string url, absl::Duration timeout) {
  CheckOutcome outcome;
  const Call aside = call.Detached();
  std::vector<Task<void>> requests;
  requests.push_back(AskWorkers(sender, call, url, outcome, aside.cancellation));
  requests.push_back(AskProcess(sender, aside, url, timeout / 2, outcome));
  co_await Try((co_await Try(async::WhenAll(std::move(requests)))).front());
  co_return outcome;
}

}  // namespace

Task<LiveUrl> FindLiveUrl(Sender& sender, Call call, ControllerOptions options, size_t first) {
  std::string first_sign;
  for (size_t step = 0; step < options.urls.size(); ++step) {
    const size_t index = (first + step) % options.urls.size();
    CheckOutcome outcome =
        co_await Try(CheckUrl(sender, call, options.urls[index], options.health_timeout));
    std::string sign = SignOfOutage(outcome.workers);
    if (sign.empty()) co_return LiveUrl{index, std::move(outcome.workers)};
    if (outcome.process_answers && outcome.workers.outcome != http::Reply::Outcome::kAnswered) {
      sign += "; /healthz answers, so it is probably its database that is down";
    }
    if (step == 0) first_sign = sign;
  }
  co_return call::Error(absl::StatusCode::kUnavailable,
                        {.reason = reason::kControllerDown, .controller = options.name},
                        absl::StrCat("controller \"", options.name, "\" is down: ", first_sign));
}

}  // namespace ampgw::controller
