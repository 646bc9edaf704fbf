# Advice as text, for both the server and `ampgw`.
add_library(ampgw_advice STATIC commands.cc)
ampgw_own_code(ampgw_advice)
target_link_libraries(ampgw_advice PUBLIC ampgw_proto PRIVATE absl::strings)
