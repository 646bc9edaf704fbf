pkg_check_modules(nghttp2 REQUIRED IMPORTED_TARGET libnghttp2)

add_executable(ampgw-bench bare_server.cc http2_client.cc load.cc main.cc)
ampgw_own_code(ampgw-bench)
target_link_libraries(ampgw-bench
  PRIVATE absl::str_format absl::strings absl::synchronization CLI11::CLI11
    gRPC::grpc++ PkgConfig::nghttp2)
