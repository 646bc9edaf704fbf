// A controller's state: its options, credential and health. exchange.cc has its requests.
#include "server/controller/controller.h"

#include <algorithm>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/strip.h"
#include "server/call/error.h"
#include "server/call/proto_time.h"
#include "server/call/reasons.h"
#include "server/call/token.h"
#include "server/controller/errors.h"
#include "server/controller/scrub.h"
#include "server/telemetry/log.h"

namespace ampgw::controller {
namespace {

// Why a reply to `GET /workers` shows the controller to be down, or empty. That route needs the
// database, unlike `/healthz`. A refused credential shows that Amp is up.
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

Controller::Controller(Environment environment, ControllerOptions options)
    : environment_(environment),
      options_(std::move(options)),
      gate_(environment.scheduler, options_),
      breaker_(
          environment.scheduler, retired_,
          [this](Call call) { return CheckHealth(std::move(call)); },
          [this](Task<void> task) {
            async::Spawn(std::move(task), [owner = shared_from_this()](const absl::Status&) {});
          },
          [this] { BreakerChanged(); }) {
  environment_.metrics.BreakerState(name(), false);
}

std::optional<v1::ControllerOutage> Controller::outage() const {
  if (!breaker_.open()) return std::nullopt;
  v1::ControllerOutage outage;
  outage.set_controller(name());
  *outage.mutable_since() = call::ToProto(breaker_.since());
  outage.set_message(std::string(breaker_.while_closed().status().message()));
  return outage;
}

async::Subscription Controller::OnWrite(std::function<void()> callback) {
  return on_write_.Add(std::move(callback));
}

async::Subscription Controller::OnOutageChange(std::function<void()> callback) {
  return on_outage_change_.Add(std::move(callback));
}

void Controller::Reconfigure(ControllerOptions options) {
  if (options.token != options_.token || options.routes != options_.routes) {
    environment_.cache.Invalidate(name(), "");
    features_.Forget();
  }
  const auto kept = std::find(options.urls.begin(), options.urls.end(), options_.urls[url_index_]);
  const bool url_left = kept == options.urls.end();
  url_index_ = url_left ? 0 : kept - options.urls.begin();
  options_ = std::move(options);
  if (url_left) UseUrl(0);
}

void Controller::Retire() {
  retired_.Cancel(call::ControllerError(absl::StatusCode::kUnavailable, reason::kControllerRemoved,
                                        name(), "it has left this gateway's configuration"));
  environment_.cache.Invalidate(name(), "");
  environment_.metrics.ForgetController(name());
}

void Controller::NoteFeature(Feature feature, bool present) {
  if (!features_.Note(feature, present, environment_.scheduler.Now())) return;
  telemetry::Log(telemetry::Level::kInfo, "another release of Amp answers",
                 {{"controller", name()}});
  environment_.cache.Invalidate(name(), "");
}

absl::string_view Controller::Token(const Call& call) const {
  if (!options_.forward_token) return options_.token;
  const auto found = call.origin->amp_tokens.find(name());
  return found == call.origin->amp_tokens.end() ? absl::string_view() : found->second;
}

std::string Controller::CredentialKey(const Call& call) const {
  return options_.forward_token ? absl::Base64Escape(call::Sha256(Token(call))) : "";
}

Task<void> Controller::CheckHealth(Call call) {
  const Request request("GET", "/workers");
  const std::vector<std::string> urls = options_.urls;
  const size_t first = url_index_;
  std::string first_sign;
  for (size_t step = 0; step < urls.size() && urls == options_.urls; ++step) {
    const size_t index = (first + step) % urls.size();
    http::Request prepared = Prepare(call, request, index);
    prepared.timeout = options_.health_timeout;
    const std::string sign = SignOfOutage(
        co_await Try(Transfer(call, request, std::move(prepared), /*raises_question=*/false)));
    if (sign.empty()) {
      if (step > 0 && urls == options_.urls) UseUrl(index);
      co_return absl::OkStatus();
    }
    if (step == 0) first_sign = sign;
  }
  co_return call::Error(absl::StatusCode::kUnavailable,
                        {.reason = reason::kControllerDown, .controller = name()},
                        absl::StrCat("controller \"", name(), "\" is down: ", first_sign));
}

void Controller::UseUrl(size_t index) {
  url_index_ = index;
  features_.Forget();
  telemetry::Log(telemetry::Level::kWarning, "using another URL",
                 {{"controller", name()}, {"url", ScrubUrls(options_.urls[index])}});
  std::exchange(while_url_in_use_, {})
      .Cancel(call::ControllerError(absl::StatusCode::kUnavailable, reason::kControllerDown, name(),
                                    "the URL in use stopped answering"));
}

void Controller::BreakerChanged() {
  environment_.metrics.BreakerState(name(), breaker_.open());
  if (breaker_.open()) {
    telemetry::Log(telemetry::Level::kWarning, "controller is down",
                   {{"controller", name()}, {"cause", breaker_.while_closed().status().message()}});
  } else {
    telemetry::Log(telemetry::Level::kInfo, "controller is back", {{"controller", name()}});
    // It may have been upgraded.
    features_.Forget();
  }
  on_outage_change_.Notify();
}

}  // namespace ampgw::controller
