#include "server/controller/health_check.h"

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

}  // namespace

Task<LiveUrl> FindLiveUrl(Sender& sender, Call call, ControllerOptions options, size_t first) {
  const Request request("GET", "/workers");
  std::string first_sign;
  for (size_t step = 0; step < options.urls.size(); ++step) {
    const size_t index = (first + step) % options.urls.size();
    http::Reply reply =
        co_await Try(sender.Send(call, request, options.urls[index], Purpose::kHealthCheck));
    const std::string sign = SignOfOutage(reply);
    if (sign.empty()) co_return LiveUrl{index, std::move(reply)};
    if (step == 0) first_sign = sign;
  }
  co_return call::Error(absl::StatusCode::kUnavailable,
                        {.reason = reason::kControllerDown, .controller = options.name},
                        absl::StrCat("controller \"", options.name, "\" is down: ", first_sign));
}

}  // namespace ampgw::controller
