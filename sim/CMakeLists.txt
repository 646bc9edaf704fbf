find_package(nlohmann_json REQUIRED)

# The simulated controller, with no I/O and no clock. It shares no code with the gateway.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX "/(http_server|main)\\.cc$")
add_library(ampsim_model STATIC ${sources})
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
