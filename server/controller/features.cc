#include "server/controller/features.h"

namespace ampgw::controller {
namespace {

// An upgrade that restarts no connection and surprises no request is noticed after this long.
constexpr absl::Duration kFindingLifetime = absl::Minutes(5);

const char* FeatureName(Feature feature) {
  constexpr const char* kNames[] = {"job_status",
                                    "lineage",
                                    "stats",
                                    "config_maps",
                                    "create_job",
                                    "manifest_by_hash",
                                    "manifest_deletion",
                                    "tags",
                                    "concurrency",
                                    "retry_strategy",
                                    "verify_string",
                                    "job_progress",
                                    "job_events",
                                    "job_stop",
                                    "deploy_route",
                                    "materialized_deploy",
                                    "materialized_datasets",
                                    "provider"};
  static_assert(std::size(kNames) == static_cast<size_t>(Feature::kProvider) + 1);
  return kNames[static_cast<int>(feature)];
}

}  // namespace

bool Features::Lacks(Feature feature, absl::Time now) const {
  return !Known(feature, now).value_or(true);
}

std::optional<bool> Features::Known(Feature feature, absl::Time now) const {
  const auto found = findings_.find(feature);
  if (found == findings_.end() || now - found->second.at >= kFindingLifetime) return std::nullopt;
  return found->second.present;
}

bool Features::Note(Feature feature, bool present, absl::Time now) {
  const auto found = findings_.find(feature);
  const bool surprise = found != findings_.end() && found->second.present != present;
  if (surprise) Forget();
  findings_[feature] = {present, now};
  return surprise;
}

std::map<std::string, bool> Features::ByName() const {
  std::map<std::string, bool> named;
  for (const auto& [feature, finding] : findings_) named[FeatureName(feature)] = finding.present;
  return named;
}

}  // namespace ampgw::controller
