ampgw_test_program(client_driver SOURCES cpp/driver.cc LIBRARIES ampgw_client)
ampgw_pytests(clients)
