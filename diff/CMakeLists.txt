# Pure comparisons of the API's messages, for both the server and the client library.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(ampgw_diff STATIC ${sources})
ampgw_own_code(ampgw_diff)
target_link_libraries(ampgw_diff PUBLIC ampgw_proto)
set_target_properties(ampgw_diff PROPERTIES
  CXX_STANDARD 17 POSITION_INDEPENDENT_CODE ON EXPORT_NAME diff)
