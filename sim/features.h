#pragma once

#include <map>
#include <optional>
#include <string>

namespace ampsim {

// What differs between Amp's releases. sim/README.md describes each.
struct Features {
  bool job_events = false;
  bool job_stop = false;
  bool deploy_route = false;
  bool job_progress = false;
  bool retry_strategy = false;
  bool create_job = false;
  bool segment_delay = false;
  bool unique_dataset_jobs = false;
  bool revision_paging = false;
  bool ts_column = false;
  bool list_element = false;
  bool provider_retry = false;
  bool specific_errors = false;
  bool manifest_tables = false;
  bool strict_networks = false;
  bool manifest_panic = false;
  bool bitcoin_and_tempo = false;
  bool job_status = false;
  bool lineage = false;
  bool stats = false;
  bool config_maps = false;
  bool tags = false;
  bool idempotency_key = false;
  bool concurrency = false;
  bool verify_string = false;
  bool composite_jobs = false;
  bool idempotent_deploy = false;
  bool exact_cursor = false;
  bool manifest_deletion = false;
  bool extended_manifests = false;
  bool sql_error_codes = false;
  bool materialized_datasets = false;
  bool provider_option = false;
  bool linked_hashes = false;
  bool hosted = false;
};

// Nothing when `api` names no release.
std::optional<Features> FeaturesOfRelease(const std::string& api);

// The switches of `features`, by name.
std::map<std::string, bool*> FeatureSwitches(Features& features);

}  // namespace ampsim
