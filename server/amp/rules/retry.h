// How Amp retries a job that fails. It counts attempts as the SCHEDULED events of the job's whole
// life, so each deploy of the job adds one, and lengthens an exponential wait.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "amp/gateway/v1/dataset_service.pb.h"
#include "server/call/wire.h"
#include "server/json/document.h"

namespace ampgw::amp {

// With every default written out, so that equal strategies give equal text. Unset is Amp's default.
std::string RetryJson(const v1::RetryStrategy& retry);
v1::RetryStrategy DecodeRetry(json::Value source);
// The same for a caller's JSON. It refuses a key or a name that Amp does not have.
absl::StatusOr<v1::RetryStrategy> ParseRetry(absl::string_view text);

// Refuses a strategy that makes no sense, or that fails CheckBackoff.
absl::Status CheckRetry(const v1::RetryStrategy& retry);
// Amp adds a wait to a date unchecked. If that overflows, the controller exits, and does so again
// at each start. Refuses a backoff that could, for a job that has had `earlier_attempts`.
absl::Status CheckBackoff(const v1::RetryStrategy& retry, uint64_t earlier_attempts = 0);

uint32_t CountAttempts(const std::vector<v1::JobEvent>& events);
// The strategy in the job's descriptor. Unset on a release that has none, and uses the default.
std::optional<v1::RetryStrategy> RetryOf(const v1::Job& job);
// After how many attempts Amp gives the job up. Unset when it has no such limit.
std::optional<uint64_t> MaxAttemptsOf(const v1::Job& job);
// The earliest time of the retry, before jitter and Amp's sweep. Unset unless the job is in ERROR
// and has attempts left.
std::optional<absl::Time> NextRetryOf(const v1::Job& job, uint64_t attempts);

}  // namespace ampgw::amp
