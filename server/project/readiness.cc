#include "server/project/readiness.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "server/amp/jobs.h"
#include "server/amp/ranges.h"
#include "server/call/proto_time.h"
#include "server/call/reasons.h"
#include "server/project/decide.h"
#include "server/watch/progress/sync_verdict.h"

namespace ampgw::project {
namespace {

// A replaced version that was seen to move within this time is about to move again.
constexpr absl::Duration kFastChain = absl::Seconds(5);
// A table that has grown since a look this recent has only just done so.
constexpr absl::Duration kMoment = absl::Milliseconds(500);

absl::Status Failure(absl::string_view reason, absl::string_view message) {
  return call::Error(absl::StatusCode::kFailedPrecondition, reason, message);
}

bool IsFirstBlock(const v1::WatchSyncRequest& goal, const v1::Dataset& dataset) {
  return goal.has_until_block() && goal.until_block() == dataset.start_block();
}

Heights AllAtHighest(Heights heights) {
  const inventory::Height highest = inventory::Highest(heights);
  for (auto& [table, height] : heights) height = highest;
  return heights;
}

// Someone else has given the job an end below the project's.
bool EndsEarly(const v1::Job& job, const WantedDataset& wanted) {
  if (!wanted.sync || wanted.sync->behind_head) return false;
  const amp::SyncOptions has = amp::EndOf(job);
  return has.behind_head ||
         (has.end_block && *has.end_block < wanted.sync->end_block.value_or(UINT64_MAX));
}

}  // namespace

bool IsAboutHeights(const absl::Status& failure) {
  return call::HasReason(failure, reason::kWouldGoBack) ||
         call::HasReason(failure, reason::kHeightUnknown);
}

std::string Readiness::ReplacedName() const {
  return plan_.previous_version().empty() ? "latest" : plan_.previous_version();
}

// The end is the wanted one. A job under another name may have none, and then never completes.
v1::WatchSyncRequest Readiness::OwnGoal(const v1::Job& job) const {
  v1::WatchSyncRequest goal;
  goal.set_max_failures(options_.max_failures);
  *goal.mutable_stall_timeout() = call::ToProto(options_.stall_timeout);
  const v1::ProjectReady& ready = wanted_.spec.ready();
  const amp::SyncOptions sync = wanted_.sync.value_or(amp::SyncOptions());
  if (ready.has_lag()) {
    *goal.mutable_until_lag() = ready.lag();
  } else if (ready.has_block() || sync.end_block) {
    goal.set_until_block(ready.has_block() ? ready.block() : *sync.end_block);
  } else if (sync.behind_head && amp::EndOf(job).behind_head) {
    goal.set_until_completed(true);
  } else {
    goal.set_until_block(resolved_.start_block());
  }
  return goal;
}

absl::StatusOr<bool> Readiness::Meets(const v1::WatchSyncRequest& request, const Look& look) {
  const inventory::Entry& entry = look.held.At(resolved_.manifest_hash());
  const auto goal = watch::SyncGoal::Of(request, resolved_, entry.skips_slots,
                                        /*any_block=*/IsFirstBlock(request, resolved_));
  if (!goal.ok()) return goal.status();
  const amp::Deployment deployment = look.held.DeploymentOf(amp::PinnedRef(resolved_));
  if (!counts_.failed) counts_.failed = {static_cast<double>(look.failures), look.now};
  if (!counts_.advanced) counts_.advanced = {0, look.now};
  watch::SyncFacts facts{
      .deployment = deployment,
      .now = look.now,
      .clock_offset = look.clock_offset,
      .fresh = ~watch::FreshSet{0},
      .job = {&look.job, look.failures, static_cast<size_t>(counts_.failed->figure),
              look.job.has_error() ? &look.job.error() : nullptr}};

  v1::JobProgress& progress = *progress_.mutable_progress();
  if (entry.reading.ok() && *entry.reading) {
    const watch::Reading& reading = **entry.reading;
    v1::JobProgress narrowed = goal->Narrow(reading.progress, look.job);
    // A running job does not make a deactivated table again, however far the others get.
    const bool has_all = narrowed.tables_size() >= resolved_.tables_size();
    const double blocks = watch::ExtentOf(narrowed);
    const bool grew = std::exchange(has_read_, true) ? watch::AnyTableGrew(progress, narrowed)
                                                     : blocks > counts_.advanced->figure;
    if (has_all && grew) counts_.advanced = {blocks, look.now};
    progress = std::move(narrowed);
    trend_.Annotate(progress, reading.asked_at);
    end_watch_.Note(look.job, progress, look.clock_offset);
    facts.progress = &progress;
    facts.reports_lag = reading.reports_lag;
    facts.reports_blocks = reading.reports_blocks;
    facts.end_signs = end_watch_.signs();
  } else {
    facts.progress_failing = true;
    const absl::Status& failure = entry.reading.status();
    if (!absl::IsInternal(failure) && !absl::IsNotFound(failure)) facts.progress_refusal = failure;
  }
  facts.stalled = look.now - counts_.advanced->at >= options_.stall_timeout;

  const std::optional<absl::Status> end = watch::JudgeSync(*goal, facts).end;
  if (end.has_value() && !end->ok()) return *end;
  return end.has_value();
}

absl::Status Readiness::CheckKnown(const Targets& replaced, const Targets& sources,
                                   const Look& look) {
  const inventory::Inventory& held = look.held;
  const v1::Job& job = look.job;
  relies_on_ancestors_ = false;
  if (wanted_.spec.has_ready() || !MustCatchUp(held, plan_) ||
      options_.allowed.contains(reason::kHeightUnknown)) {
    return absl::OkStatus();
  }
  const auto refuse = [](const std::string& what, const absl::Status& why) {
    return Failure(
        reason::kHeightUnknown,
        WithHowToAllow(reason::kHeightUnknown,
                       absl::StrCat("it is not known which block ", what, ": ", why.message(),
                                    ". Query it, and set ready to that block")));
  };
  if (!replaced.unknown.ok()) {
    const auto is_covered = [&](const std::string& old) {
      return held.HeightsOf(old).ok() ||
             SourcesVouchFor(held, wanted_, held.SourcesOf(resolved_.manifest_hash()), old);
    };
    const std::set<std::string> hashes = ReplacedHashes(plan_);
    if (job.has_end_block() || job.behind_head() > 0 || !sources.unknown.ok() ||
        !std::all_of(hashes.begin(), hashes.end(), is_covered)) {
      return refuse(ReplacedName() + " serves", replaced.unknown);
    }
    relies_on_ancestors_ = true;
  }
  return sources.unknown.ok() || job.has_end_block()
             ? absl::OkStatus()
             : refuse("one of its sources has", sources.unknown);
}

absl::StatusOr<bool> Readiness::HasReachedReplaced(const Heights& heights, const Heights& served,
                                                   const Look& look) {
  const double shortfall = inventory::Shortfall(heights, served);
  if (shortfall == 0) {
    counts_.gained = {0, absl::UnixEpoch()};
    return true;
  }
  const double least = counts_.gained.value_or(Mark()).figure;
  if (shortfall < least || least == 0) counts_.gained = {shortfall, look.now};

  const bool ends = !amp::EndText(amp::EndOf(look.job)).empty();
  const bool ends_short =
      look.job.status() == v1::JOB_STATUS_COMPLETED ||
      (look.job.has_end_block() && inventory::Highest(served).block > look.job.end_block());
  // One that does not advance at all has stalled, which has a diagnosis.
  const bool trails = look.now - counts_.gained->at >= options_.stall_timeout &&
                      counts_.advanced->at > counts_.gained->at &&
                      look.now - counts_.advanced->at < options_.stall_timeout;
  if (options_.allowed.contains(reason::kWouldGoBack))
    return ends || trails || wanted_.content.derived();
  if (!ends_short && !trails) return false;
  return Failure(
      reason::kWouldGoBack,
      WithHowToAllow(
          reason::kWouldGoBack,
          absl::StrCat(ReplacedName(), " serves ", inventory::Highest(served).ToString(),
                       ", and this version is at ", inventory::Lowest(heights).ToString(),
                       ends_short ? " and ends too early"
                                  : " and has not gained on it for " +
                                        absl::FormatDuration(options_.stall_timeout))));
}

// Two versions that follow a chain get each block at different moments. Right after the new one has
// got a block, the old one is furthest from getting the next.
bool Readiness::IsSafeMoment(const Heights& heights, const Heights& served, const Look& look) {
  if (!look.last || !replaced_moves_) return true;
  first_last_look_at_ = first_last_look_at_.value_or(look.now);
  const bool ahead =
      inventory::Shortfall(inventory::Highest(served), inventory::Lowest(heights)) > 0;
  const bool has_just_grown = heights != heights_ && look.now - looked_at_ <= kMoment;
  return ahead || has_just_grown || look.now - *first_last_look_at_ >= kFastChain;
}

void Readiness::Describe(const v1::WatchSyncRequest& goal, const Heights& heights,
                         const Heights& served, const Heights& sources, const Look& look) {
  const inventory::Height replaced = inventory::Highest(served);
  std::optional<uint64_t> target = std::max(replaced.block, inventory::Highest(sources).block);
  if (!look.job.has_end_block()) target = std::max(target, look.sources_aim_at);
  const bool has_goal = !IsFirstBlock(goal, resolved_);
  if (has_goal && goal.has_until_block()) target = std::max(target, {goal.until_block()});
  std::optional<uint64_t> first;
  if (resolved_.has_start_block()) first = resolved_.start_block();
  if (target < first) target.reset();
  progress_.set_dataset(wanted_.name);
  progress_.clear_target_block();
  if (target) progress_.set_target_block(*target);
  watch::MeasureAgainst({first, target}, *progress_.mutable_progress());

  const std::string at = inventory::Lowest(heights).ToString();
  if (!replaced.empty()) {
    outcome_ =
        inventory::Shortfall(heights, served) == 0
            ? absl::StrCat("caught up with ", ReplacedName(), " at ", at)
            : absl::StrCat("is at ", at, ", behind ", ReplacedName(), " at ", replaced.ToString());
  } else if (!inventory::Highest(sources).empty()) {
    outcome_ = absl::StrCat(inventory::Shortfall(heights, sources) == 0 ? "caught up" : "keeps up",
                            " with its sources at ", at);
  } else if (has_goal) {
    outcome_ = "reached " + at;
  } else {
    const std::optional<absl::Duration> lag = watch::LagOf(progress_.progress());
    outcome_ = absl::StrCat(
        "has data up to ", at,
        lag ? absl::StrCat(", ", *lag < absl::Seconds(1) ? "under 1s" : absl::FormatDuration(*lag),
                           " behind the chain")
            : "; this Amp does not say how far behind the chain that is");
  }
}

absl::StatusOr<bool> Readiness::IsReady(const Look& look) {
  const std::string& hash = resolved_.manifest_hash();
  const v1::Job& job = look.job;
  const Targets replaced =
      TargetsFromReplaced(look.held, hash, {resolved_.tables().begin(), resolved_.tables().end()},
                          ReplacedHashes(plan_));

  const Targets sources = EndsEarly(job, wanted_)
                              ? TargetsFromSources(look.held, hash, wanted_.sync->end_block)
                              : TargetsFromSources(look.held, job);
  const Heights heights = look.held.HeightsOf(hash).value_or(Heights());
  v1::WatchSyncRequest goal = OwnGoal(job);
  absl::StatusOr<bool> ready = Meets(goal, look);
  Describe(goal, heights, replaced.heights, sources.heights, look);
  if (!ready.ok()) return ready;
  if (absl::Status known = CheckKnown(replaced, sources, look); !known.ok()) return known;
  // Data that has caught up would fall behind again.
  if (amp::IsSettled(job.status()) && job.status() != v1::JOB_STATUS_COMPLETED &&
      !amp::FailedOnSkippedSlots(job)) {
    return Failure(reason::kSettledShort,
                   absl::StrCat("job ", job.id(), " is ", job.status_text()));
  }

  if (job.status() == v1::JOB_STATUS_COMPLETED &&
      inventory::Shortfall(heights, sources.heights) > 0) {
    return Failure(
        reason::kSettledShort,
        absl::StrCat(
            "job ", job.id(),
            " has completed behind its sources, at an end that the project does not have"));
  }

  absl::StatusOr<bool> level = HasReachedReplaced(heights, replaced.heights, look);
  if (!level.ok()) return level;
  const bool met = *ready;
  *ready &= *level && (amp::IsActive(job.status()) || amp::IsSettled(job.status()));
  if (look.last) {
    *ready &= inventory::Shortfall(heights, kept_up_at_) == 0;
  } else {
    *ready &= sources_.HasCaughtUp(heights, sources.heights, look.now);
    if (!sources.heights.empty()) kept_up_at_ = heights;
    if (!wanted_.content.derived() && !HasStep(plan_, v1::PROJECT_ACTION_PUBLISH)) {
      *ready &= siblings_.HasCaughtUp(heights, AllAtHighest(heights), look.now);
    }
  }
  if (*ready) {
    counts_.advanced->at = look.now;
    *ready = IsSafeMoment(heights, replaced.heights, look);
  } else if (met) {
    // With no condition, only the limits on failures and stalls can end it.
    goal.clear_until();
    const v1::JobProgress shown = progress_.progress();
    ready = Meets(goal, look);
    *progress_.mutable_progress() = shown;
  }
  replaced_moves_ |=
      !served_.empty() && served_ != replaced.heights && look.now - looked_at_ <= kFastChain;
  served_ = replaced.heights;
  heights_ = heights;
  looked_at_ = look.now;
  return ready;
}

}  // namespace ampgw::project
