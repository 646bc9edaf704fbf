# find_package(AmpGateway) gives AmpGateway::client, and AmpGateway::proto for the messages alone.
include(CMakeFindDependencyMacro)
find_dependency(absl)
find_dependency(Protobuf)
find_dependency(gRPC CONFIG)
include("${CMAKE_CURRENT_LIST_DIR}/AmpGatewayTargets.cmake")
