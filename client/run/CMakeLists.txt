muster_library(muster_run
  SOURCES
    epoch_calls.cc
    keeper.cc
    node.cc
    output_relay.cc
    ports.cc
    preload.cc
    process_starter.cc
    rank_processes.cc
    roll_call.cc
    run_command.cc
    signal_catcher.cc
    variables.cc
  PUBLIC muster_common muster_daemon
  PRIVATE muster_coordinator muster_member muster_proto)
target_link_libraries(muster_client PUBLIC muster_run)
