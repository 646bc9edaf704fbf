#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "absl/time/time.h"
#include "sim/features.h"
#include "sim/json.h"
#include "sim/names.h"

namespace ampsim {

inline constexpr const char* kRawJob = "materialize-raw";
inline constexpr const char* kDerivedJob = "materialize-derived";
inline constexpr const char* kGcJob = "gc";
inline constexpr const char* kCompositeJob = "composite";

struct RetryPolicy {
  absl::Duration DelayAfter(uint64_t attempts) const;

  std::optional<uint64_t> max_attempts;  // Counts the first.
  double base_seconds = 1;
  double multiplier = 2;
  std::optional<double> max_seconds;
  std::string json =
      R"({"backoff":{"base_delay_secs":1,"kind":"exponential","multiplier":2.0},"strategy":"unless_stopped"})";
};

// What a job is asked to do.
struct JobSpec {
  bool FillsTables() const { return kind == kRawJob || kind == kDerivedJob; }
  // Scheduling a spec with the same key revives the same job.
  std::string Key() const;
  // The JSON that Amp shows as the job's descriptor.
  std::string Descriptor(const Features& features) const;

  std::string kind;
  Reference dataset;        // By hash. Empty for the collection of one location.
  int64_t location_id = 0;  // Only then.
  std::optional<std::string> end_block;
  uint64_t writers = 1;
  std::string verify;  // JSON; empty when off.
  RetryPolicy retry;
  std::optional<std::string> provider;  // By name. Without it, any that fits.
};

// A spec of `kind` with default options.
JobSpec DefaultSpec(const std::string& kind, const Reference& dataset);

// Reads the options of a deploy or of POST /jobs, which name the number of writers differently.
// Options that this release lacks are ignored. Throws BadBody.
JobSpec ParseJobOptions(const Json& body, const char* writers_key, const Features& features);

}  // namespace ampsim
