find_package(nlohmann_json REQUIRED)

# The simulated controller, with no I/O and no clock. It shares no code with the gateway.
add_library(ampsim_model STATIC
  catalog.cc clockwork.cc controls.cc controls_jobs.cc features.cc job_spec.cc jobs.cc json.cc
  lifecycle.cc manifest.cc materialize.cc names.cc path.cc planner.cc registration.cc route.cc
  routes_config_maps.cc routes_datasets.cc routes_installation.cc routes_jobs.cc routes_lineage.cc
  routes_manifests.cc routes_progress.cc routes_restore.cc routes_revisions.cc routes_schedule.cc
  settings.cc simulator.cc sql.cc storage.cc text.cc traffic.cc world.cc)
ampgw_own_code(ampsim_model)
target_link_libraries(ampsim_model
  PUBLIC absl::time
  PRIVATE absl::str_format absl::strings nlohmann_json::nlohmann_json OpenSSL::Crypto)

add_executable(amp-sim http_server.cc main.cc)
ampgw_own_code(amp-sim)
target_compile_definitions(amp-sim PRIVATE AMPSIM_VERSION="${PROJECT_VERSION}")
target_link_libraries(amp-sim
  PRIVATE ampsim_model absl::str_format absl::strings CLI11::CLI11 PkgConfig::libevent)
install(TARGETS amp-sim)
