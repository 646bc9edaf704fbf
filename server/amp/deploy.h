// A deploy's options, and those that a job runs with.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "amp/gateway/v1/dataset_service.pb.h"
#include "server/amp/retry.h"
#include "server/amp/upstream.h"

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

// Refuses options that no Amp would take, or that Amp would ignore for this dataset.
absl::Status CheckDeployOptions(const SyncOptions& options, const v1::Dataset& dataset);

// Amp's `end_block`; empty for none.
std::string EndText(const SyncOptions& options);

// The options that `job` runs with, but for `worker_id`, which Amp does not keep.
SyncOptions OptionsOf(const v1::Job& job);
// How `job` differs from what `options` ask, after defaults, for people. Empty when it does not.
std::string OptionsDifference(const SyncOptions& options, const v1::Job& job);

// The checks of the backoff, the tables and `verify`, for a job that is made from a descriptor.
Task<void> CheckDescriptor(Upstream upstream, std::string descriptor_json);

}  // namespace ampgw::amp
