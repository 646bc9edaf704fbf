find_package(nlohmann_json REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
ampgw_test(ampsim_test SOURCES ${sources}
  LIBRARIES ampsim_model absl::strings nlohmann_json::nlohmann_json)
