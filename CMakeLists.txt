cmake_minimum_required(VERSION 3.25)
include(cmake/ChooseCompiler.cmake)
project(amp-gateway VERSION 0.1.0 LANGUAGES CXX
  DESCRIPTION "A gRPC gateway for a fleet of Amp controllers")

include(cmake/BuildSettings.cmake)
include(GNUInstallDirs)
include(CTest)

find_package(PkgConfig REQUIRED)
find_package(absl REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(Protobuf REQUIRED)
find_package(gRPC CONFIG REQUIRED)
pkg_check_modules(libevent REQUIRED IMPORTED_TARGET GLOBAL libevent)
if(BUILD_TESTING)
  find_package(GTest REQUIRED)
  include(GoogleTest)
endif()

add_subdirectory(proto)
add_subdirectory(server)
add_subdirectory(client)
add_subdirectory(sim)
add_subdirectory(tests)

include(cmake/Packaging.cmake)
