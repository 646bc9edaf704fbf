# The core on a fake clock and network. It has no GoogleTest, so that the simulation can use it too.
add_library(ampgw_fakes STATIC core_gateway.cc fake_network.cc fake_scheduler.cc)
ampgw_own_code(ampgw_fakes)
target_link_libraries(ampgw_fakes PUBLIC ampgw_services ampsim_model)

add_library(ampgw_core_test STATIC core_test.cc)
ampgw_own_code(ampgw_core_test)
target_compile_options(ampgw_core_test PRIVATE -O0)
target_link_libraries(ampgw_core_test PUBLIC ampgw_fakes GTest::gmock)
