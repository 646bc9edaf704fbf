#include "sim/features.h"

namespace ampsim {
namespace {

constexpr const char* kMarch = "2026-03";
constexpr const char* kApril = "2026-04";
constexpr const char* kNovember = "2026-11";

struct FeatureSpan {
  const char* name;
  bool Features::*on;
  const char* first_release;  // Null: no release has it.
  const char* last_release = kNovember;
};

constexpr FeatureSpan kFeatureSpans[] = {
    {"job_events", &Features::job_events, kMarch},
    {"job_stop", &Features::job_stop, kMarch},
    {"deploy_route", &Features::deploy_route, kMarch, kApril},
    {"job_progress", &Features::job_progress, kMarch, kApril},
    {"retry_strategy", &Features::retry_strategy, kApril},
    {"create_job", &Features::create_job, kApril},
    {"segment_delay", &Features::segment_delay, kApril},
    {"unique_dataset_jobs", &Features::unique_dataset_jobs, kApril},
    {"revision_paging", &Features::revision_paging, kApril},
    {"ts_column", &Features::ts_column, kApril},
    {"list_element", &Features::list_element, kApril},
    {"provider_retry", &Features::provider_retry, kApril},
    {"specific_errors", &Features::specific_errors, kApril},
    {"manifest_tables", &Features::manifest_tables, kApril},
    {"strict_networks", &Features::strict_networks, kApril},
    {"manifest_panic", &Features::manifest_panic, kApril},
    {"bitcoin_and_tempo", &Features::bitcoin_and_tempo, kApril},
    {"job_status", &Features::job_status, kNovember},
    {"lineage", &Features::lineage, kNovember},
    {"stats", &Features::stats, kNovember},
    {"config_maps", &Features::config_maps, kNovember},
    {"tags", &Features::tags, kNovember},
    {"idempotency_key", &Features::idempotency_key, kNovember},
    {"concurrency", &Features::concurrency, kNovember},
    {"verify_string", &Features::verify_string, kNovember},
    {"composite_jobs", &Features::composite_jobs, kNovember},
    {"idempotent_deploy", &Features::idempotent_deploy, kNovember},
    {"exact_cursor", &Features::exact_cursor, kNovember},
    {"manifest_deletion", &Features::manifest_deletion, kNovember},
    {"extended_manifests", &Features::extended_manifests, kNovember},
    {"sql_error_codes", &Features::sql_error_codes, kNovember},
    {"materialized_datasets", &Features::materialized_datasets, kNovember},
    {"provider_option", &Features::provider_option, kNovember},
    {"linked_hashes", &Features::linked_hashes, kNovember},
    {"hosted", &Features::hosted, nullptr},
};

}  // namespace

std::optional<Features> FeaturesOfRelease(const std::string& api) {
  if (api != kMarch && api != kApril && api != kNovember) return std::nullopt;
  Features features;
  for (const FeatureSpan& span : kFeatureSpans) {
    features.*span.on =
        span.first_release != nullptr && api >= span.first_release && api <= span.last_release;
  }
  return features;
}

std::map<std::string, bool*> FeatureSwitches(Features& features) {
  std::map<std::string, bool*> switches;
  for (const FeatureSpan& span : kFeatureSpans) switches[span.name] = &(features.*span.on);
  return switches;
}

}  // namespace ampsim
