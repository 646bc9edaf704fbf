file(GLOB sources CONFIGURE_DEPENDS *.cc)
ampgw_test(client_test SOURCES ${sources}
  LIBRARIES ampgw_cli gRPC::grpc++ nlohmann_json::nlohmann_json)
