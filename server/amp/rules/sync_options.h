// A deploy's options, and those that a job runs with.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "amp/gateway/v1/dataset_service.pb.h"
#include "server/amp/rules/names.h"
#include "server/amp/rules/retry.h"
#include "server/call/error.h"

namespace ampgw::amp {

// What a deploy asks of the job that fills the tables.
struct SyncOptions {
  // At most one of these two. With neither, the job follows the chain for ever.
  std::optional<uint64_t> end_block = {};
  // This many blocks before the chain's head when an attempt starts.
  std::optional<uint64_t> behind_head = {};
  uint32_t concurrency = 1;
  // An id, or a prefix and `*`. Empty: any live worker.
  std::string worker_id = {};
  std::string verify = {};
  // Empty: Amp's choice.
  std::string provider = {};
  // Unset: Amp's default.
  std::optional<v1::RetryStrategy> retry = {};
};

// The default options, with the end of a job or a request.
template <typename Message>
SyncOptions EndOf(const Message& message) {
  if (message.has_end_block()) return {.end_block = message.end_block()};
  if (!message.has_latest() && !message.has_behind_head()) return {};
  return {.behind_head = message.behind_head()};
}

template <typename Message>
absl::Status CheckEnd(const Message& message) {
  if (!message.has_latest() || message.latest()) return absl::OkStatus();
  return call::InvalidRequest("latest must be true; leave it out for a job that never ends");
}

// The options of a deploy's request, of a project's dataset, or of a restart but for its retries.
template <typename Message>
SyncOptions OptionsIn(const Message& message) {
  SyncOptions options = EndOf(message);
  if (message.has_concurrency()) options.concurrency = message.concurrency();
  options.verify = message.verify();
  options.provider = message.provider();
  if constexpr (requires { message.retry_strategy(); }) {
    options.worker_id = message.worker_id();
    if (message.has_retry_strategy()) options.retry = message.retry_strategy();
  }
  return options;
}

// The other way round. It leaves unset what has its default.
template <typename Message>
void SetOptions(const SyncOptions& options, Message& message) {
  if (options.end_block) message.set_end_block(*options.end_block);
  if (options.behind_head) message.set_behind_head(*options.behind_head);
  if (options.behind_head == 0) message.set_latest(true);
  if (options.concurrency != 1) message.set_concurrency(options.concurrency);
  if (!options.verify.empty()) message.set_verify(options.verify);
  if (!options.provider.empty()) message.set_provider(options.provider);
  const bool retries = options.retry && RetryJson(*options.retry) != RetryJson({});
  if constexpr (requires { message.retry_strategy(); }) {
    if (!options.worker_id.empty()) message.set_worker_id(options.worker_id);
    if (retries) *message.mutable_retry_strategy() = *options.retry;
  } else if (retries) {
    message.set_retry_strategy_json(RetryJson(*options.retry));
  }
}

// Refuses options that no Amp would take, or that Amp would ignore for this dataset.
absl::Status CheckDeployOptions(const SyncOptions& options, const v1::Dataset& dataset);

// Amp's `end_block`; empty for none.
std::string EndText(const SyncOptions& options);

// The options that `job` runs with, but for `worker_id`, which Amp does not keep.
SyncOptions OptionsOf(const v1::Job& job);
// How `job` differs from what `options` ask, after defaults, for people. Empty when it does not.
std::string OptionsDifference(const SyncOptions& options, const v1::Job& job);

// A job's `verify`, which some releases write as a boolean.
std::string VerifyOf(json::Value descriptor);
absl::Status CheckVerify(const std::string& verify, const v1::Dataset& dataset);

}  // namespace ampgw::amp
