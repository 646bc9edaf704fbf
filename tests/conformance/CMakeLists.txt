find_package(nlohmann_json REQUIRED)

ampgw_test(ampsim_test
  SOURCES conformance_test.cc controls_test.cc november_test.cc replay.cc
  LIBRARIES ampsim_model absl::strings nlohmann_json::nlohmann_json)
