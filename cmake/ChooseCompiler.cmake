# Picks clang 16 unless the user chose a compiler. Include before project().
# g++ 12 miscompiles ordinary coroutines, and clang 19 cannot build Debian 12's RapidJSON.
if(NOT DEFINED CMAKE_CXX_COMPILER AND NOT DEFINED ENV{CXX})
  find_program(AMPGW_CLANG clang++-16)
  if(NOT AMPGW_CLANG)
    message(FATAL_ERROR "amp-gateway builds with clang 16. Run: sudo apt-get install clang-16")
  endif()
  set(CMAKE_CXX_COMPILER "${AMPGW_CLANG}")
endif()

find_program(AMPGW_CCACHE ccache)
if(AMPGW_CCACHE AND NOT DEFINED CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER "${AMPGW_CCACHE}")
endif()
