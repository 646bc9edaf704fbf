#include "server/health/freshness.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "server/amp/rules/raw_tables.h"
#include "server/amp/rules/sync_options.h"
#include "server/call/proto_time.h"
#include "server/diagnosis/sync_verdict.h"
#include "server/inventory/tables.h"

namespace ampgw::health {
namespace {

// A reader takes a new block within a second or two, unless it has been seen to need longer.
constexpr absl::Duration kTimeToWedge = absl::Seconds(10);
// For how long growth shows that a reader moves.
constexpr absl::Duration kRecentGrowth = absl::Minutes(1);
// In blocks. Tables that are closer than this keep up with each other.
constexpr double kCloseBehind = 100;

bool GrewInSurvey(const Facts& facts, const TableHistory& past) {
  return past.grew_after >= facts.began_at - facts.limits.max_age;
}

// Amp makes a job's tables when it starts, all at once.
std::optional<absl::Time> MadeAt(const Facts& facts, const std::string& hash,
                                 const std::string& table) {
  const v1::Revision* revision =
      inventory::FindRevision(facts.held.At(hash), table, /*active=*/true);
  return revision == nullptr ? std::nullopt : amp::CreationTimeOf(*revision);
}

absl::Duration AgeOfTable(const Facts& facts, const v1::Job& job, const std::string& table) {
  return facts.amp_time -
         MadeAt(facts, job.manifest_hash(), table).value_or(call::FromProto(job.updated_at()));
}

// A restart of its worker, which does not show, also makes a job read the new table.
bool HasGrownSince(const Facts& facts, const TableHistory& past, const amp::TableRef& source) {
  const absl::Duration age =
      facts.amp_time -
      MadeAt(facts, source.dataset.revision, source.table).value_or(facts.amp_time);
  return past.grew_after > facts.began_at - age + kTimeToWedge;
}

Finding JudgeAgeOfTable(const Facts& facts, const v1::Job& job, const v1::TableProgress& table,
                        const TableHistory& past, absl::Time read_at) {
  const absl::Duration max_lag = facts.limits.max_lag;
  const absl::Duration still = read_at - past.still_since;
  const bool look_again = still < diagnosis::kTimeBetweenLooks && !GrewInSurvey(facts, past);
  if (past.extent == 0) {
    const absl::Duration age = AgeOfTable(facts, job, table.name());
    if (age <= max_lag) return {v1::HEALTH_SYNCING, "no blocks yet"};
    return {v1::HEALTH_STALE,
            absl::StrCat(table.name(), " has had no block in ", Rounded(age)),
            {},
            look_again};
  }

  // A job with an end does not follow the chain, so its lag says nothing.
  const bool ends = !amp::EndText(amp::EndOf(job)).empty();
  if (table.has_lag() && !ends) {
    const std::string behind = Rounded(call::FromProto(table.lag())) + " behind";
    if (call::FromProto(table.lag()) <= max_lag) return {v1::HEALTH_OK, behind};
    if (past.IsGaining(read_at, max_lag)) return {v1::HEALTH_SYNCING, behind + ", and gaining"};
    return {
        v1::HEALTH_STALE,
        absl::StrCat(behind, ", and ",
                     still < diagnosis::kTimeBetweenLooks ? "not seen to gain"
                                                          : "no new block in " + Rounded(still)),
        {},
        look_again};
  }
  if (still > max_lag) return {v1::HEALTH_STALE, absl::StrCat("no new block in ", Rounded(still))};
  if (read_at - past.grew_after <= max_lag) {
    return {ends ? v1::HEALTH_SYNCING : v1::HEALTH_OK,
            absl::StrCat("grew in the last ",
                         Rounded(absl::Ceil(read_at - past.grew_after, absl::Seconds(1))))};
  }
  return {v1::HEALTH_FRESHNESS_UNKNOWN,
          absl::StrCat(ends ? "short of its end" : "this Amp reports no lag",
                       "; no new block in the ", Rounded(still), " that it was watched"),
          {},
          look_again};
}

std::string HowFarBehind(const inventory::Height& height, const inventory::Height& target) {
  return absl::StrCat("at ", height.ToString(), ", with its sources at ", target.ToString());
}

// Unset while a batch may still be under way.
std::optional<Finding> FindWedge(const Facts& facts, const v1::Job& job, const TableHistory& past,
                                 absl::Duration still, const std::string& where) {
  if (still < diagnosis::kTimeBetweenLooks) return std::nullopt;
  Finding wedge{v1::HEALTH_WEDGED,
                absl::StrCat(where, ", and no new block in ", Rounded(still)),
                {diagnosis::Restart(job)}};
  auto rebuilt = inventory::FindRebuiltSource(facts.held, job);
  if (rebuilt && HasGrownSince(facts, past, *rebuilt)) rebuilt.reset();
  wedge.actions[0].set_safe(rebuilt || still >= facts.limits.wedged_for);
  if (rebuilt) {
    absl::StrAppend(&wedge.message, ": a table of ", facts.NameOf(rebuilt->dataset),
                    " was made anew, and the job reads the old one");
    return wedge;
  }
  const absl::Duration patience =
      std::max(kTimeToWedge, std::min(2 * past.longest_batch, facts.limits.max_lag));
  return still >= patience ? std::optional(wedge) : std::nullopt;
}

// It has grown lately, or is within the time that its batches take.
Finding JudgeMoving(const Facts& facts, const v1::TableProgress& table, const TableHistory& past,
                    absl::Time read_at, v1::Health sources, double shortfall) {
  const absl::Duration lag = call::FromProto(table.lag());
  const bool close = table.has_lag() ? lag <= facts.limits.max_lag : shortfall < kCloseBehind;
  if (close) return {sources == v1::HEALTH_COMPLETE ? v1::HEALTH_SYNCING : sources, ""};
  if (!table.has_lag() || sources != v1::HEALTH_OK ||
      past.IsGaining(read_at, facts.limits.max_lag)) {
    return {v1::HEALTH_SYNCING, ""};
  }
  return {v1::HEALTH_STALE, absl::StrCat(": ", Rounded(lag), " behind, and not seen to gain")};
}

// Keeps the worse, or else the first.
void KeepWorse(Finding other, std::optional<Finding>& worst) {
  other.pending |= worst && worst->pending;
  const bool worse = !worst || (other.health != worst->health &&
                                (other.health == v1::HEALTH_WEDGED ||
                                 LessSure(worst->health, other.health) == other.health));
  if (worse) {
    worst = std::move(other);
  } else {
    worst->pending = other.pending;
  }
}

}  // namespace

Finding JudgeAge(const Facts& facts, const v1::Job& job, const History& history) {
  std::optional<Finding> worst;
  for (const v1::TableProgress& table : facts.ReadingOf(job.manifest_hash())->progress.tables()) {
    KeepWorse(JudgeAgeOfTable(facts, job, table, history.tables.at(table.name()), history.read_at),
              worst);
  }
  return worst.value_or(Finding{v1::HEALTH_SYNCING, "starting"});
}

std::optional<Finding> FindRefill(const Facts& facts, const v1::Job& job,
                                  const inventory::Heights& heights) {
  for (const auto& [table, height] : heights) {
    for (const auto& [other, above] : heights) {
      if (above.empty() || inventory::Shortfall(height, above) < kCloseBehind ||
          AgeOfTable(facts, job, other) - AgeOfTable(facts, job, table) < absl::Seconds(1)) {
        continue;
      }
      return Finding{v1::HEALTH_REFILLING,
                     absl::StrCat("queries get only part of ", table,
                                  ", which is being filled anew up to ", above.ToString())};
    }
  }
  return std::nullopt;
}

std::optional<amp::TableRef> FindRefillingSource(const Facts& facts, const v1::Job& job,
                                                 const inventory::Heights& heights,
                                                 const inventory::Targets& targets) {
  const inventory::Height own = inventory::Highest(heights);
  if (own.empty() || inventory::Shortfall(inventory::Highest(targets.heights), own) < kCloseBehind)
    return std::nullopt;
  return inventory::FindRebuiltSource(facts.held, job);
}

inventory::Targets ReachableBy(const Facts& facts, const v1::Job& job) {
  inventory::Targets targets = inventory::TargetsFromSources(facts.held, job);
  for (const auto& [hash, pinned] : facts.held.At(job.manifest_hash()).raw_ancestors) {
    for (const auto& [table, height] : KnownHeights(facts.held, hash, targets)) {
      if (!amp::IsReadByEveryJob(facts.held.At(hash).content->kind, table)) continue;
      for (auto& [name, target] : targets.heights) {
        target = height.empty() || target.empty() ? inventory::Height()
                                                  : inventory::Lower(target, height);
      }
    }
  }
  return targets;
}

Finding JudgeBehind(const Facts& facts, const v1::Job& job, const History& history,
                    v1::Health sources, const inventory::Heights& heights,
                    const inventory::Targets& targets) {
  std::optional<Finding> worst;
  for (const v1::TableProgress& table : facts.ReadingOf(job.manifest_hash())->progress.tables()) {
    const TableHistory& past = history.tables.at(table.name());
    if (!past.behind_since) continue;
    const inventory::Height& height = heights.at(table.name());
    const inventory::Height& target = targets.heights.at(table.name());
    const std::string where = HowFarBehind(height, target);
    const absl::Duration still = history.read_at - *past.behind_since;
    if (auto wedge = FindWedge(facts, job, past, still, where)) {
      KeepWorse(*std::move(wedge), worst);
      continue;
    }

    Finding found{v1::HEALTH_UNKNOWN, "; not yet seen to gain"};
    if (still >= kTimeToWedge ||
        history.read_at - past.grew_after <= std::max(kRecentGrowth, facts.limits.max_age)) {
      found = JudgeMoving(facts, table, past, history.read_at, sources,
                          inventory::Shortfall(height, target));
    }
    found.message.insert(0, where);
    found.pending =
        still < kTimeToWedge && (found.health == v1::HEALTH_UNKNOWN || !GrewInSurvey(facts, past));
    KeepWorse(std::move(found), worst);
  }
  return worst.value_or(Finding{v1::HEALTH_SYNCING, "starting"});
}

}  // namespace ampgw::health
