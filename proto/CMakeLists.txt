# The messages, without gRPC. There are no stubs: the server and the client both call by method name,
# on raw bytes.

set(generated "${CMAKE_BINARY_DIR}/generated")
file(MAKE_DIRECTORY "${generated}")

file(GLOB_RECURSE protos CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" amp/*.proto)
list(TRANSFORM protos REPLACE "\\.proto$" "" OUTPUT_VARIABLE stems)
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
