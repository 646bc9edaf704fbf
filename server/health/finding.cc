#include "server/health/finding.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "server/amp/jobs.h"

namespace ampgw::health {
namespace {

constexpr absl::Duration kOldestReading = absl::Minutes(10);

constexpr v1::Health kSurestFirst[] = {v1::HEALTH_COMPLETE, v1::HEALTH_OK, v1::HEALTH_SYNCING,
                                       v1::HEALTH_FRESHNESS_UNKNOWN, v1::HEALTH_UNKNOWN};

const v1::Health* RankOf(v1::Health health) {
  return std::find(std::begin(kSurestFirst), std::end(kSurestFirst), health);
}

}  // namespace

amp::DatasetRef Facts::Named(const amp::DatasetRef& pinned) const {
  const std::vector<std::string> versions = held.VersionsHolding(pinned);
  return versions.empty() ? pinned : pinned.At(versions.front());
}

std::string Facts::NameOf(const amp::DatasetRef& pinned) const {
  if (!Shows(pinned.ns)) return "a dataset that you may not read";
  const amp::DatasetRef named = Named(pinned);
  return (amp::IsHash(named.revision) ? named.At(amp::ShortHash(named.revision)) : named)
      .ToString();
}

std::string Facts::NameOf(const v1::Job& job) const {
  return Shows(job.dataset()) ? absl::StrCat("job ", job.id()) : "a job of another namespace";
}

const watch::Reading* Facts::ReadingOf(const std::string& hash) const {
  const auto& reading = held.At(hash).reading;
  return reading.ok() ? reading->get() : nullptr;
}

const watch::Reading* Facts::RecentReadingOf(const std::string& hash) const {
  const watch::Reading* reading = ReadingOf(hash);
  const bool recent = reading != nullptr &&
                      (amp::IsSettled(reading->job.status) ||
                       began_at - reading->asked_at <= std::max(kOldestReading, limits.max_age));
  return recent ? reading : nullptr;
}

bool IsBad(v1::Health health) { return RankOf(health) == std::end(kSurestFirst); }

v1::Health LessSure(v1::Health left, v1::Health right) {
  return RankOf(right) > RankOf(left) ? right : left;
}

std::string Rounded(absl::Duration duration) {
  return duration < absl::Seconds(1)
             ? "0s"
             : absl::FormatDuration(absl::Trunc(duration, absl::Seconds(1)));
}

}  // namespace ampgw::health
