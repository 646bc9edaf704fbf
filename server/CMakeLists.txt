# The modules, in order: each includes only modules above it. A library that is PRIVATE here is
# included by that module alone. docs/architecture.md says what each is for.

if(AMPGW_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

# Makes the target ampgw_<folder> from the sources in that folder, except main.cc and those for
# one version of gRPC.
function(ampgw_module folder)
  string(REPLACE "/" "_" name ${folder})
  file(GLOB sources CONFIGURE_DEPENDS "${folder}/*.cc")
  list(FILTER sources EXCLUDE REGEX "/(main|grpc_1_51|grpc_current)\\.cc$")
  add_library(ampgw_${name} STATIC ${sources})
  ampgw_own_code(ampgw_${name})
  target_link_libraries(ampgw_${name} ${ARGN})
endfunction()

ampgw_module(async PUBLIC absl::status absl::statusor absl::time)
ampgw_module(call
  PUBLIC ampgw_async absl::flat_hash_map absl::flat_hash_set protobuf::libprotobuf
  PRIVATE OpenSSL::Crypto)
ampgw_module(json PUBLIC ampgw_call)
# The stack of RapidJSON 1.1.0 adds to a null pointer to find that it is empty.
target_compile_options(ampgw_json PRIVATE -fno-sanitize=pointer-overflow)
ampgw_module(http PUBLIC ampgw_async absl::flat_hash_set absl::strings PRIVATE CURL::libcurl)
ampgw_module(amp/rules PUBLIC ampgw_json ampgw_proto absl::str_format)
ampgw_module(project/definition PUBLIC ampgw_amp_rules)
# `ampgw` uses those too, but runs none of their coroutines.
if(NOT AMPGW_SERVER)
  return()
endif()

ampgw_module(loop PUBLIC ampgw_async)
pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET GLOBAL prometheus-cpp-core)
ampgw_module(telemetry PUBLIC absl::status absl::time PRIVATE ampgw_json PkgConfig::prometheus)
ampgw_module(auth PUBLIC ampgw_http ampgw_json ampgw_telemetry PRIVATE OpenSSL::Crypto)
ampgw_module(trace PUBLIC ampgw_call ampgw_http ampgw_otlp_proto ampgw_telemetry)
ampgw_module(cache PUBLIC ampgw_trace)
ampgw_module(controller PUBLIC ampgw_cache ampgw_http ampgw_json ampgw_proto absl::str_format)
ampgw_module(diff PUBLIC ampgw_proto absl::strings)
ampgw_module(amp PUBLIC ampgw_amp_rules ampgw_controller ampgw_diff)
ampgw_module(fleet PUBLIC ampgw_amp)
ampgw_module(watch/progress PUBLIC ampgw_amp)
ampgw_module(watch/polling PUBLIC ampgw_watch_progress ampgw_fleet)
ampgw_module(watch/streams PUBLIC ampgw_watch_polling)
ampgw_module(inventory PUBLIC ampgw_watch_polling)
ampgw_module(diagnosis PUBLIC ampgw_advice ampgw_inventory)
ampgw_module(health PUBLIC ampgw_diagnosis)
ampgw_module(monitor PUBLIC ampgw_health)
ampgw_module(operations PUBLIC ampgw_auth ampgw_diagnosis ampgw_watch_streams)
ampgw_module(project PUBLIC ampgw_operations ampgw_project_definition)
ampgw_module(services PUBLIC ampgw_auth ampgw_monitor ampgw_project)
ampgw_module(rpc PUBLIC ampgw_loop ampgw_services
  PRIVATE ampgw_grpc_proto gRPC::grpc++ OpenSSL::SSL)
if(gRPC_VERSION MATCHES "^1\\.51\\.")
  find_package(ZLIB REQUIRED)
  target_sources(ampgw_rpc PRIVATE rpc/grpc_1_51.cc)
  target_link_libraries(ampgw_rpc PRIVATE absl::synchronization ZLIB::ZLIB)
elseif(gRPC_VERSION VERSION_GREATER_EQUAL 1.83)
  target_sources(ampgw_rpc PRIVATE rpc/grpc_current.cc)
  target_link_libraries(ampgw_rpc
    PRIVATE absl::log_globals absl::log_initialize absl::log_sink_registry)
else()
  message(FATAL_ERROR "The server needs gRPC 1.51, or 1.83 or later, and this is ${gRPC_VERSION}. "
    "Others may receive and inflate a request of any size before they measure it. "
    "With micromamba on PATH, scripts/demo installs one that works.")
endif()
ampgw_module(app PUBLIC ampgw_rpc ampgw_http
  PRIVATE ampgw_toml_depth PkgConfig::libevent tomlplusplus::tomlplusplus)

add_executable(amp-gateway app/main.cc)
ampgw_own_code(amp-gateway)
target_compile_definitions(amp-gateway PRIVATE AMPGW_VERSION="${PROJECT_VERSION}")
target_link_libraries(amp-gateway PRIVATE ampgw_app CLI11::CLI11 OpenSSL::Crypto)
install(TARGETS amp-gateway)
