file(GLOB_RECURSE sources CONFIGURE_DEPENDS "*.cc")
add_executable(amp-gateway-simulation ${sources})
ampgw_own_code(amp-gateway-simulation)
target_link_libraries(amp-gateway-simulation PRIVATE ampgw_fakes absl::str_format)

add_test(NAME Simulation.KeepsTheGuarantees
  COMMAND amp-gateway-simulation --seeds 300 --every-check)
add_test(NAME Simulation.KeepsTheRulesForTeams
  COMMAND amp-gateway-simulation --teams --seeds 25 --every-check)
# In two processes, so that addresses and hash tables differ.
add_test(NAME Simulation.ASeedReplaysItsHistory
  COMMAND sh -ec [[a=$("$@"); b=$("$@"); test "$a" = "$b"]] sh
    $<TARGET_FILE:amp-gateway-simulation> --seeds 5 --history)
add_test(NAME Simulation.ASeedOfTeamsReplaysItsHistory
  COMMAND sh -ec [[a=$("$@"); b=$("$@"); test "$a" = "$b"]] sh
    $<TARGET_FILE:amp-gateway-simulation> --teams --seeds 2 --history)
