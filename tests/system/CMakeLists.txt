# Each test_*.py is one ctest test. Debian's Python modules belong to Debian's interpreter.
file(GLOB system_tests CONFIGURE_DEPENDS test_*.py)
foreach(file IN LISTS system_tests)
  cmake_path(GET file STEM name)
  add_test(NAME system.${name} COMMAND /usr/bin/python3 -m pytest -q -p no:cacheprovider "${file}")
  set_tests_properties(system.${name} PROPERTIES LABELS system TIMEOUT 300 ENVIRONMENT
    "AMPGW_BIN_DIR=${CMAKE_BINARY_DIR}/bin;AMPGW_BUILD_DIR=${CMAKE_BINARY_DIR}")
endforeach()
