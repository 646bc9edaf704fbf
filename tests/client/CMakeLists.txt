ampgw_test(client_test
  SOURCES client_test.cc command_line_test.cc grpc_transport_test.cc output_test.cc
    terminal_test.cc watch_test.cc
  LIBRARIES ampgw_cli)
