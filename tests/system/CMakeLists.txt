ampgw_pytests(system)
