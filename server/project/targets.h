// The heights that a dataset's tables must reach before it is published, and what counts as
// reaching one that moves. It makes no request.
#pragma once

#include <limits>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "server/inventory/source_heights.h"
#include "server/project/definition/wanted.h"

namespace ampgw::project {

using inventory::Heights;
using inventory::Targets;

// For each of `tables`, what the same table of a `replaced` manifest serves. Where that is missing
// or empty, it is the lowest of the others. Another network's blocks set no target.
Targets TargetsFromReplaced(const inventory::Inventory& held, const std::string& hash,
                            const std::vector<std::string>& tables,
                            const std::set<std::string>& replaced);

// Whether catching up with its sources shows that `wanted` has all that the manifest `old` serves.
// It must be derived, go as far as they do, and read only what `old` read or what replaces that.
// `pins` are its sources by alias.
bool SourcesVouchFor(const inventory::Inventory& held, const WantedDataset& wanted,
                     const std::map<std::string, amp::DatasetRef>& pins, const std::string& old);

// Follows tables that chase their sources. A source that keeps moving is always a little ahead.
class Pursuit {
 public:
  // True if they are level; or if they have three times reached what the sources had at an earlier
  // look, and neither gain nor lose any more. A slow look does not count against them.
  bool HasCaughtUp(const Heights& heights, const Heights& targets, absl::Time now);

 private:
  // From setting a target until it is reached.
  struct Lap {
    Heights targets;
    double shortfall;
    absl::Time began_at;
    int looks = 0;
  };

  std::optional<Lap> lap_;
  int laps_ = 0;
  int previous_looks_ = std::numeric_limits<int>::max();
};

// Whether a raw job that follows the chain has reached its head. Amp does not show the head, so
// this goes by the pace of its tables, and by their lag where there is one.
class HeadWatch {
 public:
  // Takes successive readings of a RUNNING job. `now` is on Amp's clock.
  bool IsAtHead(const v1::Job& job, const v1::JobProgress& progress, absl::Time now);

 private:
  // Blocks, or the seconds of a watermark.
  double extent_ = 0;
  std::optional<absl::Time> sampled_at_;
  absl::Time moved_at_;
  double fastest_ = 0;
};

}  // namespace ampgw::project
