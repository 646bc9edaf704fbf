#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "sim/features.h"
#include "sim/json.h"

namespace ampsim {

// The one chain that stands for every network.
struct Chain {
  uint64_t Head(absl::Time now) const;
  // As the head and the speed imply now. Tables take their times from BlockTimes.
  absl::Time TimeOf(uint64_t block) const;
  // The nearest number that has a block. There is always one at 0.
  uint64_t BlockFrom(uint64_t slot) const;
  uint64_t BlockUpTo(uint64_t slot) const;

  // `known_block` was mined at `known_at`; all other blocks follow from that.
  uint64_t known_block = 1000;
  absl::Time known_at;
  double blocks_per_second = 0;
  std::set<uint64_t> skipped_slots;
  bool up = true;
  std::string url;  // If not empty, only providers with this URL reach the chain.
};

// What /_sim/settings holds. sim/README.md describes each key.
struct Settings {
  std::string api;
  Features features;
  Chain chain;
  double blocks_per_second = 1000;
  double retry_sweep_seconds = 60;
  bool manual = false;
  bool database_down = false;
  double database_timeout_seconds = 0;
  bool require_provider = false;
  uint64_t hidden_events = 0;
  std::optional<std::vector<std::string>> tokens;
  std::vector<std::string> read_only_tokens;
  std::map<std::string, std::vector<std::string>> scoped_tokens;  // Each with its namespaces.
};

// `settings` with `changes` made at `now`. Throws BadBody on an unknown key or a wrong value.
Settings ChangedSettings(Settings settings, const Json& changes, absl::Time now);
Json SettingsJson(Settings settings, absl::Time now);

}  // namespace ampsim
