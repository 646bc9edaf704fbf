file(GLOB sources CONFIGURE_DEPENDS lib/*.cc)
add_library(ampgw_client STATIC ${sources})
add_library(AmpGateway::client ALIAS ampgw_client)
ampgw_own_code(ampgw_client)
target_include_directories(ampgw_client PUBLIC
  "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>"
  "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
target_compile_features(ampgw_client PUBLIC cxx_std_17)
target_link_libraries(ampgw_client
  PUBLIC ampgw_proto absl::status absl::statusor absl::time
  PRIVATE absl::cord absl::flat_hash_map absl::str_format absl::strings gRPC::grpc++)
set_target_properties(ampgw_client PROPERTIES
  CXX_STANDARD 17 POSITION_INDEPENDENT_CODE ON EXPORT_NAME client)

add_subdirectory(cli)

# `cmake --install build --component client` installs only what follows.
include(CMakePackageConfigHelpers)
set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/AmpGateway")
set_target_properties(ampgw_proto PROPERTIES EXPORT_NAME proto)
write_basic_package_version_file(AmpGatewayConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(TARGETS ampgw_client ampgw_proto EXPORT AmpGatewayTargets COMPONENT client)
install(EXPORT AmpGatewayTargets NAMESPACE AmpGateway:: DESTINATION "${package_dir}"
  COMPONENT client)
install(FILES AmpGatewayConfig.cmake "${CMAKE_CURRENT_BINARY_DIR}/AmpGatewayConfigVersion.cmake"
  DESTINATION "${package_dir}" COMPONENT client)
install(DIRECTORY include/amp "${CMAKE_BINARY_DIR}/generated/amp" "${PROJECT_SOURCE_DIR}/proto/amp"
  TYPE INCLUDE COMPONENT client
  FILES_MATCHING PATTERN "*.h" PATTERN "*.proto")
install(FILES "${PROJECT_SOURCE_DIR}/proto/service_config.json"
  DESTINATION "${CMAKE_INSTALL_DATADIR}/amp-gateway" COMPONENT client)
