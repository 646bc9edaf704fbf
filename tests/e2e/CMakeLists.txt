find_package(CURL REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(e2e_test ${sources})
ampgw_own_code(e2e_test)
target_compile_options(e2e_test PRIVATE -O0)
target_compile_definitions(e2e_test PRIVATE
  AMPGW_SOURCE_DIR="${PROJECT_SOURCE_DIR}" AMPGW_BIN_DIR="${CMAKE_BINARY_DIR}/bin")
target_link_libraries(e2e_test PRIVATE
  ampgw_client ampgw_json CURL::libcurl GTest::gmock GTest::gtest_main)
set_target_properties(e2e_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/tests")
add_dependencies(e2e_test amp-gateway amp-sim)

# A release's tests share a simulator and a gateway, so each release is one test for ctest.
foreach(release 2026_03 2026_04 2026_11)
  add_test(NAME e2e.${release} COMMAND e2e_test --gtest_filter=*/${release})
  # With AMP_ADMIN_URL, only that controller's release has tests.
  set_tests_properties(e2e.${release} PROPERTIES
    LABELS e2e TIMEOUT 1200 SKIP_REGULAR_EXPRESSION "Running 0 tests")
endforeach()
