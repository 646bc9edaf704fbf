# The messages, without gRPC. There are no stubs: the server and the client both call by method name,
# on raw bytes.

set(generated "${CMAKE_BINARY_DIR}/generated")
file(MAKE_DIRECTORY "${generated}")

set(services config_map_service dataset_service fleet_service job_service manifest_service
  provider_service table_service)
list(TRANSFORM services PREPEND amp/gateway/v1/)
set(stems amp/gateway/v1/common amp/gateway/wire/v1/status ${services})
list(TRANSFORM stems APPEND .proto OUTPUT_VARIABLE protos)
list(TRANSFORM stems REPLACE ".+" "${generated}/\\0.pb.cc" OUTPUT_VARIABLE sources)
list(TRANSFORM stems REPLACE ".+" "${generated}/\\0.pb.h" OUTPUT_VARIABLE headers)

add_custom_command(OUTPUT ${sources} ${headers}
  COMMAND protobuf::protoc -I . --cpp_out "${generated}" ${protos}
  WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}" DEPENDS ${protos} VERBATIM)

add_library(ampgw_proto STATIC ${sources})
target_include_directories(ampgw_proto SYSTEM PUBLIC
  "$<BUILD_INTERFACE:${generated}>" "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
target_link_libraries(ampgw_proto PUBLIC protobuf::libprotobuf)
set_target_properties(ampgw_proto PROPERTIES CXX_STANDARD 17 POSITION_INDEPENDENT_CODE ON)
