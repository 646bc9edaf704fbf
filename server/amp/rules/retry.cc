#include "server/amp/rules/retry.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "server/call/error.h"
#include "server/call/proto_time.h"
#include "server/json/writer.h"

namespace ampgw::amp {
namespace {

constexpr uint64_t kDefaultBaseDelaySeconds = 1;
constexpr double kDefaultMultiplier = 2;
// Amp's.
constexpr uint64_t kLargestExponent = 63;
// Amp's dates end about 8e12 s from now, and its jitter adds up to a quarter.
constexpr uint64_t kLongestDelaySeconds = 1'000'000'000'000;
// Every unbounded exponential overflows in the end, Amp's default too. One that has not by this
// attempt grows so slowly that a wait of millennia comes first.
constexpr uint64_t kAttemptsToCheck = 16;

// Amp's spelling of one of our enum values.
std::string SnakeName(absl::string_view enum_name, absl::string_view prefix) {
  return absl::AsciiStrToLower(absl::StripPrefix(enum_name, prefix));
}

absl::string_view RetryProblem(const v1::RetryStrategy& retry) {
  const v1::Backoff& backoff = retry.backoff();
  if (retry.strategy() == v1::RETRY_MODE_UNSPECIFIED || !v1::RetryMode_IsValid(retry.strategy())) {
    return "strategy must be NONE, BOUNDED or UNLESS_STOPPED";
  }
  if ((retry.strategy() == v1::RETRY_MODE_BOUNDED) != (retry.max_attempts() > 0)) {
    return "max_attempts must be at least 1 with BOUNDED, and unset otherwise";
  }
  if (retry.strategy() == v1::RETRY_MODE_NONE && retry.has_backoff())
    return "NONE takes no backoff";
  if (!v1::BackoffKind_IsValid(backoff.kind())) return "backoff.kind is not known";
  if (backoff.kind() == v1::BACKOFF_KIND_FIXED &&
      (backoff.has_multiplier() || backoff.has_max_delay_secs())) {
    return "a FIXED backoff takes no multiplier or max_delay_secs";
  }
  if (backoff.has_multiplier() &&
      !(std::isfinite(backoff.multiplier()) && backoff.multiplier() > 0)) {
    return "backoff.multiplier must be a positive number";
  }
  return "";
}

std::optional<uint64_t> AttemptLimit(const v1::RetryStrategy& retry) {
  if (retry.strategy() == v1::RETRY_MODE_NONE) return 1;
  if (retry.strategy() == v1::RETRY_MODE_BOUNDED) return retry.max_attempts();
  return std::nullopt;
}

// The wait after a job's attempt number `attempts`, as Amp works it out. It may be infinite.
double DelaySeconds(const v1::Backoff& backoff, uint64_t attempts) {
  const auto base = static_cast<double>(backoff.has_base_delay_secs() ? backoff.base_delay_secs()
                                                                      : kDefaultBaseDelaySeconds);
  if (backoff.kind() == v1::BACKOFF_KIND_FIXED) return base;
  const double delay =
      base * std::pow(backoff.has_multiplier() ? backoff.multiplier() : kDefaultMultiplier,
                      static_cast<double>(std::min(attempts, kLargestExponent)));
  return backoff.has_max_delay_secs()
             ? std::min(delay, static_cast<double>(backoff.max_delay_secs()))
             : delay;
}

}  // namespace

std::string RetryJson(const v1::RetryStrategy& retry) {
  const v1::RetryMode mode = retry.strategy() == v1::RETRY_MODE_UNSPECIFIED
                                 ? v1::RETRY_MODE_UNLESS_STOPPED
                                 : retry.strategy();
  json::Object strategy;
  strategy.String("strategy", SnakeName(v1::RetryMode_Name(mode), "RETRY_MODE_"));
  if (mode == v1::RETRY_MODE_NONE) return strategy.Json();
  if (mode == v1::RETRY_MODE_BOUNDED) strategy.Raw("max_attempts", retry.max_attempts());

  const v1::Backoff& given = retry.backoff();
  const v1::BackoffKind kind =
      given.kind() == v1::BACKOFF_KIND_UNSPECIFIED ? v1::BACKOFF_KIND_EXPONENTIAL : given.kind();
  json::Object backoff;
  backoff.String("kind", SnakeName(v1::BackoffKind_Name(kind), "BACKOFF_KIND_"));
  backoff.Raw("base_delay_secs",
              given.has_base_delay_secs() ? given.base_delay_secs() : kDefaultBaseDelaySeconds);
  if (kind != v1::BACKOFF_KIND_FIXED) {
    backoff.Raw(
        "multiplier",
        absl::StrFormat("%.15g", given.has_multiplier() ? given.multiplier() : kDefaultMultiplier));
  }
  if (given.has_max_delay_secs()) backoff.Raw("max_delay_secs", given.max_delay_secs());
  return strategy.Raw("backoff", backoff.Json()).Json();
}

v1::RetryStrategy DecodeRetry(json::Value source) {
  v1::RetryStrategy retry;
  v1::RetryMode mode = v1::RETRY_MODE_UNSPECIFIED;
  static_cast<void>(v1::RetryMode_Parse(
      "RETRY_MODE_" + absl::AsciiStrToUpper(source["strategy"].StringOrEmpty()), &mode));
  retry.set_strategy(mode);
  if (source["max_attempts"].present()) retry.set_max_attempts(source["max_attempts"].Uint64());

  const json::Value given = source["backoff"];
  v1::Backoff& backoff = *retry.mutable_backoff();
  v1::BackoffKind kind = v1::BACKOFF_KIND_UNSPECIFIED;
  static_cast<void>(v1::BackoffKind_Parse(
      "BACKOFF_KIND_" + absl::AsciiStrToUpper(given["kind"].StringOrEmpty()), &kind));
  backoff.set_kind(kind);
  if (given["base_delay_secs"].present())
    backoff.set_base_delay_secs(given["base_delay_secs"].Uint64());
  if (given["multiplier"].present()) backoff.set_multiplier(given["multiplier"].Double());
  if (given["max_delay_secs"].present())
    backoff.set_max_delay_secs(given["max_delay_secs"].Uint64());
  return retry;
}

absl::StatusOr<v1::RetryStrategy> ParseRetry(absl::string_view text) {
  const auto given = json::Document::ParseObject("retry_strategy_json", text, /*max_depth=*/3);
  if (!given.ok()) return given.status();
  v1::RetryStrategy retry = DecodeRetry(given->root());
  if (retry.strategy() == v1::RETRY_MODE_NONE) retry.clear_backoff();
  const auto understood = json::Document::Parse(RetryJson(retry));
  const auto is_kept = [](json::Value object, json::Value kept) {
    const std::vector<json::Member> members = object.MembersIfAny();
    return std::all_of(members.begin(), members.end(), [&kept](const json::Member& member) {
      return kept[member.key].present() &&
             (!member.value.is_string() || member.value.Json() == kept[member.key].Json());
    });
  };
  if (understood.ok() && is_kept(given->root(), understood->root()) &&
      is_kept(given->root()["backoff"], understood->root()["backoff"]) && given->status().ok()) {
    return retry;
  }
  return call::InvalidRequest(absl::StrCat(
      "retry_strategy_json has a key or a value that Amp does not know; the rest means ",
      RetryJson(retry)));
}

absl::Status CheckRetry(const v1::RetryStrategy& retry) {
  const absl::string_view problem = RetryProblem(retry);
  return problem.empty() ? CheckBackoff(retry)
                         : call::InvalidRequest(absl::StrCat("retry_strategy: ", problem));
}

absl::Status CheckBackoff(const v1::RetryStrategy& retry, uint64_t earlier_attempts) {
  const v1::Backoff& backoff = retry.backoff();
  const auto refuse = [](absl::string_view problem, absl::string_view advice = "") {
    return call::InvalidRequest(
        absl::StrCat("retry_strategy: ", problem, " ", kLongestDelaySeconds,
                     " s, and a longer wait can overflow a date and end Amp's controller", advice));
  };
  if (backoff.base_delay_secs() > kLongestDelaySeconds)
    return refuse("backoff.base_delay_secs can be at most");
  if (backoff.max_delay_secs() > kLongestDelaySeconds)
    return refuse("backoff.max_delay_secs can be at most");
  // No wait follows the last attempt.
  const uint64_t last_wait = AttemptLimit(retry).value_or(UINT64_MAX) - 1;
  const uint64_t attempt = std::min(std::max(kAttemptsToCheck, earlier_attempts + 1), last_wait);
  if (earlier_attempts >= last_wait ||
      DelaySeconds(backoff, attempt) <= static_cast<double>(kLongestDelaySeconds)) {
    return absl::OkStatus();
  }
  return refuse(
      absl::StrCat("backoff.multiplier and base_delay_secs make the wait after attempt ", attempt,
                   " pass"),
      earlier_attempts == 0
          ? ": set backoff.max_delay_secs"
          : absl::StrCat(
                ". Amp counts the job's ", earlier_attempts,
                " earlier attempts too: set backoff.max_delay_secs, or delete the job first"));
}

uint32_t CountAttempts(const std::vector<v1::JobEvent>& events) {
  return static_cast<uint32_t>(std::count_if(events.begin(), events.end(), [](const auto& event) {
    return event.status() == v1::JOB_STATUS_SCHEDULED;
  }));
}

std::optional<v1::RetryStrategy> RetryOf(const v1::Job& job) {
  const absl::StatusOr<json::Document> descriptor = json::Document::Parse(job.descriptor_json());
  if (!descriptor.ok() || !descriptor->root()["retry_strategy"].present()) return std::nullopt;
  return DecodeRetry(descriptor->root()["retry_strategy"]);
}

std::optional<uint64_t> MaxAttemptsOf(const v1::Job& job) {
  return AttemptLimit(RetryOf(job).value_or(v1::RetryStrategy()));
}

std::optional<absl::Time> NextRetryOf(const v1::Job& job, uint64_t attempts) {
  const v1::RetryStrategy retry = RetryOf(job).value_or(v1::RetryStrategy());
  if (job.status() != v1::JOB_STATUS_ERROR || attempts >= AttemptLimit(retry).value_or(UINT64_MAX))
    return std::nullopt;
  return call::FromProto(job.updated_at()) + absl::Seconds(DelaySeconds(retry.backoff(), attempts));
}

}  // namespace ampgw::amp
