ampgw_test(ampgw_edge_test
  SOURCES config_test.cc curl_transport_test.cc log_test.cc loop_test.cc metrics_test.cc
    scripted_server.cc slow_dns.cc
  LIBRARIES ampgw_app)
