muster_library(muster_client
  SOURCES
    cluster_client.cc
    cluster_commands.cc
    coordinator_command.cc
    credentials_command.cc
    csv_output.cc
    group_commands.cc
    importance_command.cc
    job_actions.cc
    job_spec.cc
    json_output.cc
    local_workers.cc
    lone_job.cc
    mesh_command.cc
    predict_command.cc
    progress_display.cc
    table.cc
    train_command.cc
    train_settings.cc
    worker_command.cc
    worker_process.cc
    world_commands.cc
  PUBLIC muster_common muster_proto
  PRIVATE
    muster_coordinator muster_coordinator_core muster_daemon muster_data muster_model muster_rpc
    muster_tree nlohmann_json::nlohmann_json TBB::tbb)

add_subdirectory(run)

add_executable(muster main.cc)
target_compile_definitions(muster PRIVATE MUSTER_VERSION="${PROJECT_VERSION}")
target_link_libraries(muster PRIVATE muster_client CLI11::CLI11)

# These run once per command, and optimising them would take longer than all of their runs.
set_source_files_properties(
  group_commands.cc importance_command.cc json_output.cc world_commands.cc
  PROPERTIES COMPILE_OPTIONS -O0)
# Unoptimised, declaring the options would be a sixth of every command's start.
set_source_files_properties(main.cc PROPERTIES COMPILE_OPTIONS -Og)
