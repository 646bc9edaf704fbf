ampgw_pytests(clients)
