# Pure comparisons of the API's messages.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(ampgw_diff STATIC ${sources})
ampgw_own_code(ampgw_diff)
target_link_libraries(ampgw_diff PUBLIC ampgw_proto)
