find_program(AMPGW_GRPC_PLUGIN grpc_cpp_plugin REQUIRED)

set(generated "${CMAKE_BINARY_DIR}/generated")
file(MAKE_DIRECTORY "${generated}")

set(services config_map_service dataset_service fleet_service job_service manifest_service
  provider_service table_service)
list(TRANSFORM services PREPEND amp/gateway/v1/)
set(stems amp/gateway/v1/common amp/gateway/wire/v1/status ${services})

list(TRANSFORM stems APPEND .proto OUTPUT_VARIABLE protos)
list(TRANSFORM services APPEND .proto OUTPUT_VARIABLE service_protos)
list(TRANSFORM stems REPLACE ".+" "${generated}/\\0.pb.cc" OUTPUT_VARIABLE message_sources)
list(TRANSFORM stems REPLACE ".+" "${generated}/\\0.pb.h" OUTPUT_VARIABLE message_headers)
list(TRANSFORM services REPLACE ".+" "${generated}/\\0.grpc.pb.cc" OUTPUT_VARIABLE stub_sources)
list(TRANSFORM services REPLACE ".+" "${generated}/\\0.grpc.pb.h" OUTPUT_VARIABLE stub_headers)

add_custom_command(OUTPUT ${message_sources} ${message_headers}
  COMMAND protobuf::protoc -I . --cpp_out "${generated}" ${protos}
  WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}" DEPENDS ${protos} VERBATIM)
add_custom_command(OUTPUT ${stub_sources} ${stub_headers}
  COMMAND protobuf::protoc -I . --grpc_out "${generated}"
    --plugin=protoc-gen-grpc=${AMPGW_GRPC_PLUGIN} ${service_protos}
  WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}" DEPENDS ${protos} VERBATIM)

# The messages, without gRPC: all that the server's core needs.
add_library(ampgw_proto STATIC ${message_sources})
target_include_directories(ampgw_proto SYSTEM PUBLIC
  "$<BUILD_INTERFACE:${generated}>" "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
target_link_libraries(ampgw_proto PUBLIC protobuf::libprotobuf)

# The stock client stubs. The server does not use them: it serves raw bytes.
add_library(ampgw_stubs STATIC ${stub_sources})
target_link_libraries(ampgw_stubs PUBLIC ampgw_proto gRPC::grpc++)
set_target_properties(ampgw_stubs PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
# Stubs only forward to gRPC, and optimising them costs minutes.
target_compile_options(ampgw_stubs PRIVATE -O0)

set_target_properties(ampgw_proto ampgw_stubs PROPERTIES
  CXX_STANDARD 17 POSITION_INDEPENDENT_CODE ON)
