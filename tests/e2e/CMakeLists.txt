find_package(CURL REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
ampgw_test_program(e2e_test SOURCES ${sources} LIBRARIES ampgw_client ampgw_json CURL::libcurl)
add_dependencies(e2e_test amp-gateway amp-sim)

# A release's tests share a simulator and a gateway, so each release is one test for ctest.
foreach(release 2026_03 2026_04 2026_11 2026_11_deploy_route 2026_11_hosted)
  add_test(NAME e2e.${release} COMMAND e2e_test --gtest_filter=*/${release})
  # With AMP_ADMIN_URL, only that controller's release has tests.
  set_tests_properties(e2e.${release} PROPERTIES
    LABELS e2e TIMEOUT 1200 SKIP_REGULAR_EXPRESSION "Running 0 tests")
endforeach()
