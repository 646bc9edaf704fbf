# Flags and helpers that every target shares.

option(AMPGW_UNITY "Compile each target as one unit, which is several times faster" ON)
option(AMPGW_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(AMPGW_FUZZ "Instrument the server and ampgw for libFuzzer" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Release, RelWithDebInfo or Debug" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_FLAGS_DEBUG "-O0 -g1")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
# Otherwise a conda environment on PATH, such as Node's, lends its Abseil to the system's gRPC.
set(CMAKE_FIND_USE_SYSTEM_ENVIRONMENT_PATH OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/bin")

# A later package asks for this. Without it here, a second configure changes every flag.
set(THREADS_PREFER_PTHREAD_FLAG ON)
find_package(Threads REQUIRED)
link_libraries("$<BUILD_INTERFACE:Threads::Threads>")

if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  string(REGEX MATCH "^[0-9]+" major "${CMAKE_CXX_COMPILER_VERSION}")
  cmake_path(GET CMAKE_CXX_COMPILER PARENT_PATH compiler_dir)
  find_program(AMPGW_LLD NAMES ld.lld-${major} ld.lld NAMES_PER_DIR HINTS "${compiler_dir}")
  if(AMPGW_LLD)
    add_link_options("--ld-path=${AMPGW_LLD}")
  endif()
  # Later versions mangle some templates unlike the g++ that built Abseil, and so cannot link them.
  if(major GREATER 17)
    add_compile_options(-fclang-abi-compat=17)
  endif()
endif()

if(AMPGW_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()

include("${CMAKE_CURRENT_LIST_DIR}/SharedHeaders.cmake")

# Marks `target` as our own code. Parsing protobuf, gRPC and GoogleTest headers costs more than the
# code that uses them, so unity builds make both the build and clang-tidy several times faster.
function(ampgw_own_code target)
  # An initialiser may leave members at their defaults.
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wno-missing-field-initializers)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # It takes a unity build's sources for headers, and sees into GoogleTest's macros. The other
    # three guess, and here wrongly.
    target_compile_options(${target} PRIVATE -Wno-subobject-linkage -Wno-dangling-else
      -Wno-dangling-pointer -Wno-dangling-reference -Wno-maybe-uninitialized)
  endif()
  target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}")
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${AMPGW_UNITY} UNITY_BUILD_BATCH_SIZE 0)
  if(NOT AMPGW_UNITY)
    ampgw_precompile_shared_header(${target})
  endif()
endfunction()

# A GoogleTest program. Tests are compiled unoptimised: they build much faster, and the code
# under test keeps the build's own flags.
function(ampgw_test_program target)
  cmake_parse_arguments(ARG "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${target} ${ARG_SOURCES})
  ampgw_own_code(${target})
  target_compile_options(${target} PRIVATE -O0)
  target_compile_definitions(${target} PRIVATE
    AMPGW_SOURCE_DIR="${PROJECT_SOURCE_DIR}" AMPGW_BIN_DIR="${CMAKE_BINARY_DIR}/bin")
  target_link_libraries(${target} PRIVATE ${ARG_LIBRARIES} GTest::gmock GTest::gtest_main)
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/tests")
endfunction()

# The same, with each of its cases as a test for ctest.
function(ampgw_test target)
  ampgw_test_program(${target} ${ARGN})
  gtest_discover_tests(${target} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
    PROPERTIES TIMEOUT 300)
endfunction()
