find_package(CURL REQUIRED)
ampgw_test_program(client_driver SOURCES cpp/driver.cc cpp/lookups.cc
  LIBRARIES ampgw_client CURL::libcurl)
ampgw_pytests(clients TIMEOUT 600)
