#include "client/cli/ui/survey_schedule.h"

#include <algorithm>

namespace ampgw::cli::ui {
namespace {

constexpr absl::Duration kLeastSpacing = absl::Milliseconds(500);
constexpr absl::Duration kFirstFollowUp = absl::Seconds(2);
constexpr absl::Duration kRoutineSpacing = absl::Seconds(30);
constexpr absl::Duration kRoutineSpacingPerDataset = absl::Milliseconds(500);

// The budget is in datasets that a survey reads from Amp.
constexpr absl::Duration kRefillPerDataset = absl::Milliseconds(200);
constexpr double kBurstDatasets = 5000;
constexpr double kBurstSurveys = 8;
// What lesser causes leave for changes.
constexpr double kReservedSurveys = 3;
// The gateway's default. Surveys that are closer together share their reads.
constexpr absl::Duration kCacheLifetime = absl::Seconds(5);

}  // namespace

void SurveySchedule::Note(Cause cause) { cause_ = std::max(cause_, cause); }

void SurveySchedule::NoteStart(size_t datasets, absl::Time now) {
  datasets_ = static_cast<double>(datasets);
  const double uncached = std::min(1.0, absl::FDivDuration(now - started_at_, kCacheLifetime));
  repaid_at_ = std::max(repaid_at_, now) + kRefillPerDataset * datasets_ * uncached;
  started_at_ = now;
  follow_up_ = cause_ == Cause::kNone ? 2 * follow_up_ : kFirstFollowUp;
  cause_ = Cause::kNone;
}

void SurveySchedule::NoteEnd(bool in_doubt, absl::Time now) {
  in_doubt_ = in_doubt;
  ended_at_ = now;
}

absl::Time SurveySchedule::Affordable(double surveys) const {
  const double burst = std::max(kBurstDatasets, kBurstSurveys * datasets_);
  return repaid_at_ - kRefillPerDataset * (burst - surveys * datasets_);
}

absl::Time SurveySchedule::Next() const {
  const absl::Time soonest = started_at_ + kLeastSpacing;
  if (cause_ == Cause::kDemand) return soonest;
  if (cause_ == Cause::kChange) return std::max(soonest, Affordable(1));

  const absl::Time routine =
      ended_at_ + std::max(kRoutineSpacing, kRoutineSpacingPerDataset * datasets_);
  if (cause_ == Cause::kNone && !in_doubt_) return routine;
  const absl::Time wanted = cause_ == Cause::kProgress ? soonest : ended_at_ + follow_up_;
  return std::min(routine, std::max(wanted, Affordable(1 + kReservedSurveys)));
}

}  // namespace ampgw::cli::ui
