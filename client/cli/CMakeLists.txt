find_package(nlohmann_json REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
add_library(ampgw_cli STATIC ${sources})
ampgw_own_code(ampgw_cli)
target_link_libraries(ampgw_cli PUBLIC ampgw_client absl::str_format absl::strings
  tomlplusplus::tomlplusplus
  PRIVATE ampgw_advice ampgw_http ampgw_project_definition ampgw_toml_depth
    CLI11::CLI11 CURL::libcurl nlohmann_json::nlohmann_json)
target_compile_definitions(ampgw_cli PRIVATE AMPGW_VERSION="${PROJECT_VERSION}")
# The command spends its time waiting, and optimising CLI11 and the command tables is slow.
target_compile_options(ampgw_cli PRIVATE -O0)

add_executable(ampgw main.cc)
ampgw_own_code(ampgw)
target_link_libraries(ampgw PRIVATE ampgw_cli)
install(TARGETS ampgw COMPONENT client)
