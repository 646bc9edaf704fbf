add_library(ampgw_cli STATIC
  actions.cc command_line.cc completion.cc
  commands/configuration.cc commands/dataset_reads.cc
  commands/dataset_writes.cc commands/deploy.cc commands/fleet.cc commands/groups.cc
  commands/jobs.cc commands/status.cc commands/storage.cc commands/sync.cc execute.cc
  exit_code.cc follow.cc global_options.cc request_builder.cc terminal/console.cc
  terminal/text.cc views/dataset_views.cc views/fleet_views.cc views/format.cc
  views/message_view.cc views/progress_view.cc)
ampgw_own_code(ampgw_cli)
target_link_libraries(ampgw_cli PUBLIC ampgw_client absl::str_format absl::strings PRIVATE CLI11::CLI11)
target_compile_definitions(ampgw_cli PRIVATE AMPGW_VERSION="${PROJECT_VERSION}")
# The command spends its time waiting, and optimising CLI11 and the command tables is slow.
target_compile_options(ampgw_cli PRIVATE -O0)

add_executable(ampgw main.cc)
ampgw_own_code(ampgw)
target_link_libraries(ampgw PRIVATE ampgw_cli)
install(TARGETS ampgw COMPONENT client)
