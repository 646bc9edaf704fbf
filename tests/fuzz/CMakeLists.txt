# In an ordinary build the program only replays the corpus. scripts/fuzz builds it with coverage.
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  message(STATUS "Skipped: the fuzzers' tests, which need clang")
  return()
endif()
add_executable(amp-gateway-fuzz
  abi_target.cc identity_target.cc main.cc project_target.cc replies_target.cc sql_target.cc
  text_targets.cc traces_target.cc)
ampgw_own_code(amp-gateway-fuzz)
target_link_libraries(amp-gateway-fuzz PRIVATE ampgw_app ampgw_cli ampgw_fakes)
target_link_options(amp-gateway-fuzz PRIVATE -fsanitize=fuzzer)
set_target_properties(amp-gateway-fuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/tests")
if(AMPGW_FUZZ)
  # The server instruments itself. This library parses project files and settings.
  target_compile_options(ampgw_cli PRIVATE -fsanitize=fuzzer-no-link)
endif()

set(targets abi config identity json names project replies sql tokens traces)
if(gRPC_VERSION MATCHES "^1\\.51\\.")
  find_package(ZLIB REQUIRED)
  list(APPEND targets compressed)
  target_sources(amp-gateway-fuzz PRIVATE compressed_target.cc)
  target_compile_definitions(amp-gateway-fuzz PRIVATE AMPGW_INFLATES)
  target_link_libraries(amp-gateway-fuzz PRIVATE ZLIB::ZLIB)
endif()

foreach(target IN LISTS targets)
  file(GLOB inputs CONFIGURE_DEPENDS "corpus/${target}/*")
  add_test(NAME fuzz.${target} COMMAND amp-gateway-fuzz --target=${target} -runs=1 ${inputs})
endforeach()

# Today's replies of amp-sim, to every RPC, are seeds too.
set(seeds "${CMAKE_CURRENT_BINARY_DIR}/reply-seeds")
file(MAKE_DIRECTORY "${seeds}")
add_test(NAME fuzz.write_reply_seeds COMMAND amp-gateway-fuzz "--write-reply-corpus=${seeds}")
add_test(NAME fuzz.reply_seeds COMMAND amp-gateway-fuzz --target=replies -runs=0 "${seeds}")
set_tests_properties(fuzz.write_reply_seeds PROPERTIES FIXTURES_SETUP reply_seeds)
set_tests_properties(fuzz.reply_seeds PROPERTIES FIXTURES_REQUIRED reply_seeds)
