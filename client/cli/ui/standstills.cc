#include "client/cli/ui/standstills.h"

#include <algorithm>

namespace ampgw::cli::ui {
namespace {

constexpr int kLeastMoves = 3;
constexpr absl::Duration kFirstLength = absl::Seconds(4);
// A little over the gateway's, which counts from the first survey that sees the standstill.
constexpr absl::Duration kTimeToWedge = absl::Seconds(12);

}  // namespace

void Standstills::NoteSurvey(const v1::ListDatasetHealthResponse& survey) {
  readers_.clear();
  for (const v1::DatasetHealth& row : survey.datasets()) {
    // No stream tells of a job that the caller may not see.
    if (row.health() != v1::HEALTH_OK || !row.has_job()) continue;
    for (const std::string& source : row.sources())
      readers_[source.substr(source.rfind('@') + 1)].insert(row.manifest_hash());
  }
}

bool Standstills::NoteMove(const std::string& hash, absl::Time now) {
  standstills_.erase(hash);
  bool is_due = false;
  for (const std::string& reader : readers_[hash]) {
    Standstill& still =
        standstills_[reader].try_emplace(hash, Standstill{now, 0, kFirstLength}).first->second;
    if (++still.moves_of_source < kLeastMoves || now - still.since < still.length) continue;
    // It may be held back by another source, or take long batches.
    const absl::Duration so_far = now - still.since;
    still.length = so_far + std::max(so_far, kTimeToWedge);
    is_due = true;
  }
  return is_due;
}

}  // namespace ampgw::cli::ui
