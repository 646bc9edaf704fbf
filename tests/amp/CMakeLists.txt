# They need a real Amp, so they exist only for `ctest -C amp`.
ampgw_pytests(amp TIMEOUT 1800 CONFIGURATIONS amp)
