#include "server/project/targets.h"

#include <algorithm>
#include <map>

#include "absl/strings/ascii.h"
#include "server/amp/ranges.h"
#include "server/call/proto_time.h"
#include "server/inventory/sql_use.h"
#include "server/watch/relative_end.h"

namespace ampgw::project {
namespace {

using inventory::Height;

constexpr int kLapsToKeepUp = 3;
constexpr absl::Duration kLongestLap = absl::Minutes(1);

// Over which a pace is measured.
constexpr absl::Duration kPaceInterval = absl::Seconds(10);
// In blocks a second: most chains are slower than the first, and all than the second.
constexpr double kUsualChainPace = 5;
constexpr double kFastestChainPace = 100;
constexpr absl::Duration kLagAtHead = absl::Minutes(1);
// A job that waits for finality is this far behind at most.
constexpr absl::Duration kLagOfFinality = absl::Minutes(30);

bool SharesNoNetwork(const inventory::Entry& left, const inventory::Entry& right) {
  const auto is_shared = [&right](const std::string& one) { return right.networks.contains(one); };
  return !left.networks.empty() && !right.networks.empty() &&
         std::none_of(left.networks.begin(), left.networks.end(), is_shared);
}

// Empty for a manifest that no job fills by its nature.
Heights KnownHeights(const inventory::Inventory& held, const std::string& hash, Targets& targets) {
  const amp::Shared<inventory::Content>& content = held.At(hash).content;
  if (content != nullptr && !content->has_tables_to_fill()) return {};
  absl::StatusOr<Heights> heights = held.HeightsOf(hash);
  targets.unknown.Update(heights.status());
  return std::move(heights).value_or(Heights());
}

}  // namespace

Targets TargetsFromReplaced(const inventory::Inventory& held, const std::string& hash,
                            const std::vector<std::string>& tables,
                            const std::set<std::string>& replaced) {
  Targets targets;
  for (const std::string& old : replaced) {
    if (SharesNoNetwork(held.At(hash), held.At(old))) continue;
    Heights served = KnownHeights(held, old, targets);
    const Height lowest = inventory::Lowest(served);
    for (const std::string& table : tables) {
      Height& target = targets.heights[table];
      target = inventory::Higher(target, served[table].empty() ? lowest : served[table]);
    }
  }
  return targets;
}

Targets TargetsFromSources(const inventory::Inventory& held, const v1::Job& job) {
  Targets targets;
  const amp::Shared<inventory::Content>& content = held.At(job.manifest_hash()).content;
  if (content == nullptr || job.status() == v1::JOB_STATUS_COMPLETED) return targets;
  std::map<inventory::QualifiedName, Height> sources;
  Height lowest;
  for (const auto& [alias, source] : held.SourcesOf(job.manifest_hash())) {
    for (const auto& [table, height] : KnownHeights(held, source.revision, targets)) {
      sources[{absl::AsciiStrToLower(alias), absl::AsciiStrToLower(table)}] = height;
      lowest = inventory::Lower(lowest, height);
    }
  }
  for (const auto& [table, sql] : content->sql_by_table) {
    Height& target = targets.heights[table];
    const auto names = inventory::QualifiedNamesIn(sql);
    for (const auto& name : names.value_or(std::set<inventory::QualifiedName>())) {
      // A sibling may read any of them.
      if (name.first == "self") target = inventory::Lower(target, lowest);
      const auto source = sources.find(name);
      if (source != sources.end()) target = inventory::Lower(target, source->second);
    }
    if (target.empty()) target = lowest;
    if (job.has_end_block() && target.block > job.end_block()) target = {job.end_block()};
  }
  return targets;
}

bool Pursuit::HasCaughtUp(const Heights& heights, const Heights& targets, absl::Time now) {
  const double shortfall = inventory::Shortfall(heights, targets);
  if (shortfall == 0) {
    *this = {};
    return true;
  }
  bool keeps_up = false;
  if (lap_.has_value()) {
    ++lap_->looks;
    if (inventory::Shortfall(heights, lap_->targets) > 0) return false;
    keeps_up = ++laps_ >= kLapsToKeepUp && shortfall <= lap_->shortfall &&
               lap_->looks >= previous_looks_ &&
               (lap_->looks == 1 || now - lap_->began_at <= kLongestLap);
    previous_looks_ = lap_->looks;
  }
  lap_ = Lap{targets, shortfall, now};
  return keeps_up;
}

bool HeadWatch::IsAtHead(const v1::Job& job, const v1::JobProgress& progress, absl::Time now) {
  const auto& tables = progress.tables();
  const auto is_empty = [](const v1::TableProgress& table) { return watch::ExtentOf(table) == 0; };
  if (tables.empty() || std::any_of(tables.begin(), tables.end(), is_empty)) return false;
  const double extent = watch::ExtentOf(progress) / tables.size();
  const absl::Duration age = now - call::FromProto(job.updated_at());
  if (!sampled_at_.has_value()) {
    sampled_at_ = moved_at_ = now;
    extent_ = extent;
  }
  if (now - *sampled_at_ < kPaceInterval) return false;
  const double pace = (extent - std::exchange(extent_, extent)) /
                      absl::ToDoubleSeconds(now - *std::exchange(sampled_at_, now));
  fastest_ = std::max(fastest_, pace);
  if (pace != 0) moved_at_ = now;

  const std::optional<absl::Duration> lag = LagOf(progress);
  const bool slow =
      pace <= kUsualChainPace || pace <= fastest_ / 4 ||
      (lag && *lag <= kLagAtHead && pace <= kFastestChainPace && age > watch::kFlushInterval);
  // A backfill also shows nothing while its file is open. By default Amp closes one early only once
  // it has every block.
  const bool hides_nothing = (lag ? *lag <= kLagOfFinality : pace > 0) ||
                             (age < watch::kFlushInterval && pace == 0) ||
                             now - moved_at_ > watch::kFlushInterval + absl::Minutes(1);
  return slow && hides_nothing;
}

std::optional<absl::Duration> LagOf(const v1::JobProgress& progress) {
  std::optional<absl::Duration> lag;
  for (const v1::TableProgress& table : progress.tables()) {
    if (table.has_lag()) lag = std::max(lag, {call::FromProto(table.lag())});
  }
  return lag;
}

}  // namespace ampgw::project
