file(GLOB sources CONFIGURE_DEPENDS *.cc)
ampgw_test(ampgw_edge_test SOURCES ${sources}
  LIBRARIES ampgw_app)
