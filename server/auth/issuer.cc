#include "server/auth/issuer.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "server/call/error.h"
#include "server/call/reasons.h"
#include "server/telemetry/log.h"

namespace ampgw::auth {
namespace {

// Anyone can send a token with an unknown key id. This is also the wait after a failed fetch.
constexpr absl::Duration kFetchGap = absl::Seconds(5);
constexpr absl::Duration kFetchTimeout = absl::Seconds(5);
constexpr size_t kMaxKeySetBytes = size_t{1} << 20;
// Calls that wait for keys have no caller yet, so no other limit counts them.
constexpr int kMaxWaitingCalls = 10'000;

http::Request KeysRequest(const IssuerOptions& options) {
  http::Request request{.method = "GET",
                        .url = options.jwks_url,
                        .pool = std::nullopt,
                        .connect_timeout = kFetchTimeout,
                        .timeout = kFetchTimeout,
                        .max_reply_bytes = kMaxKeySetBytes,
                        .ca_file = options.ca_file,
                        .proxy = options.proxy};
  if (!options.token.empty())
    request.headers.emplace_back("Authorization", "Bearer " + options.token);
  return request;
}

absl::StatusOr<std::string> BodyOf(http::Reply reply) {
  if (reply.succeeded()) return std::move(reply.body);
  return absl::UnavailableError(reply.outcome == http::Reply::Outcome::kAnswered
                                    ? absl::StrCat("gave HTTP ", reply.status)
                                    : "could not be fetched: " + reply.failure);
}

absl::Status KeysUnavailable(const std::string& issuer, absl::string_view why) {
  return call::Error(absl::StatusCode::kUnavailable,
                     {.reason = reason::kKeysUnavailable, .retry_delay = kFetchGap},
                     absl::StrCat("the token's key is unknown, and the keys of issuer ",
                                  call::Quoted(issuer), " ", why));
}

}  // namespace

Issuer::Issuer(async::Scheduler& scheduler, http::Transport& transport,
               std::function<void()> on_withdrawal)
    : scheduler_(scheduler),
      transport_(transport),
      on_withdrawal_(std::move(on_withdrawal)),
      fetched_(scheduler) {}

void Issuer::Configure(IssuerOptions options) {
  if (options.jwks_url != options_.jwks_url || options.issuer != options_.issuer) keys_ = {};
  options_ = std::move(options);
  if (options_.file_keys.has_value()) keys_ = *options_.file_keys;
  Fetch();
}

absl::Status Issuer::CheckReachable() const {
  if (failure_.empty()) return absl::OkStatus();
  return KeysUnavailable(options_.name, "cannot be fetched now; the gateway's log says why");
}

void Issuer::Prompt() {
  if (fetch_ != nullptr || scheduler_.Now() < next_prompt_) return;
  next_prompt_ = scheduler_.Now() + kFetchGap;
  Fetch();
}

Task<void> Issuer::AwaitFetch(async::Cancellation cancellation) {
  if (fetch_ == nullptr) co_return absl::OkStatus();
  if (waiters_ == kMaxWaitingCalls) co_return KeysUnavailable(options_.name, "are being fetched");
  ++waiters_;
  const absl::Status waited = co_await fetched_.Wait(std::move(cancellation));
  --waiters_;
  co_return waited;
}

void Issuer::Fetch() {
  next_fetch_ = {};
  transfer_ = nullptr;
  fetch_ = std::make_shared<bool>();
  // A file can block, and a large set takes long to import.
  const auto parse_off_loop =
      [this, wanted = std::weak_ptr(fetch_)](std::function<absl::StatusOr<std::string>()> read) {
        const auto keys = std::make_shared<absl::StatusOr<KeySet>>();
        scheduler_.Offload(
            [keys, read = std::move(read)] {
              const absl::StatusOr<std::string> text = read();
              *keys = text.ok() ? KeySet::Parse(*text) : text.status();
            },
            [this, keys, wanted] {
              if (!wanted.expired()) Take(*keys);
            });
      };
  if (options_.jwks_url.empty()) return parse_off_loop(options_.read_jwks_file);
  transfer_ = transport_.Start(KeysRequest(options_), [parse_off_loop](http::Reply reply) {
    parse_off_loop([body = BodyOf(std::move(reply))] { return body; });
  });
}

void Issuer::Take(const absl::StatusOr<KeySet>& fetched) {
  using telemetry::Level;
  fetch_ = nullptr;
  transfer_ = nullptr;
  const absl::Duration pause =
      fetched.ok() ? options_.refresh_interval : std::min(kFetchGap, options_.refresh_interval);
  next_fetch_ = scheduler_.After(scheduler_.Jitter(pause, 0.1), [this] { Fetch(); });
  fetched_.Notify();
  const bool was_failing = !failure_.empty();
  failure_ = std::string(fetched.status().message());
  if (!fetched.ok()) {
    if (was_failing) return;
    return telemetry::Log(
        Level::kWarning, "cannot fetch an issuer's keys; the known ones stay in use",
        {{"issuer", options_.name},
         {"cause", (options_.jwks_url.empty() ? "jwks_file " : "jwks_url ") + failure_}});
  }
  const bool withdrawn = !fetched->Includes(keys_);
  if (was_failing || withdrawn || !keys_.Includes(*fetched) || fetched->size() == 0) {
    telemetry::Log(fetched->size() == 0 ? Level::kWarning : Level::kInfo,
                   "fetched an issuer's keys",
                   {{"issuer", options_.name}, {"usable_keys", absl::StrCat(fetched->size())}});
  }
  keys_ = *fetched;
  if (withdrawn) on_withdrawal_();
}

}  // namespace ampgw::auth
