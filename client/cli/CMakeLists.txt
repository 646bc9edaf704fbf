find_package(nlohmann_json REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
file(GLOB page CONFIGURE_DEPENDS ui/page/*.css ui/page/*.html ui/page/*.js ui/page/*.svg)
set(embedded_page "${CMAKE_BINARY_DIR}/generated/ui_page.inc")
set(embed "${PROJECT_SOURCE_DIR}/cmake/EmbedFiles.cmake")
add_custom_command(OUTPUT "${embedded_page}"
  COMMAND "${CMAKE_COMMAND}" "-DFILES=${page}" "-DOUTPUT=${embedded_page}" -P "${embed}"
  DEPENDS ${page} "${embed}" VERBATIM)
add_custom_target(ampgw_page DEPENDS "${embedded_page}")

add_library(ampgw_cli STATIC ${sources})
add_dependencies(ampgw_cli ampgw_page)
# So that a change to the page compiles only this file again.
set_source_files_properties(ui/page_files.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
ampgw_own_code(ampgw_cli)
target_link_libraries(ampgw_cli PUBLIC ampgw_client absl::str_format absl::strings
  tomlplusplus::tomlplusplus
  PRIVATE ampgw_advice ampgw_http ampgw_project_definition ampgw_toml_depth
    CLI11::CLI11 CURL::libcurl nlohmann_json::nlohmann_json OpenSSL::Crypto PkgConfig::libevent)
target_compile_definitions(ampgw_cli PRIVATE AMPGW_VERSION="${PROJECT_VERSION}")
# The command spends its time waiting, and optimising CLI11 and the command tables is slow.
target_compile_options(ampgw_cli PRIVATE -O0)

add_executable(ampgw main.cc)
ampgw_own_code(ampgw)
target_link_libraries(ampgw PRIVATE ampgw_cli)
install(TARGETS ampgw COMPONENT client)
