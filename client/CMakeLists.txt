muster_library(muster_client
  SOURCES
    cluster/cluster_client.cc
    commands/cluster_commands.cc
    commands/coordinator_command.cc
    commands/credentials_command.cc
    commands/group_commands.cc
    commands/importance_command.cc
    commands/mesh_command.cc
    commands/predict_command.cc
    commands/train_command.cc
    commands/worker_command.cc
    commands/world_commands.cc
    job/job_actions.cc
    job/job_spec.cc
    job/lone_job.cc
    job/train_settings.cc
    output/csv_output.cc
    output/json_output.cc
    output/progress_display.cc
    output/table.cc
    workers/local_workers.cc
    workers/worker_process.cc
  PUBLIC muster_common muster_proto
  PRIVATE
    muster_coordinator muster_coordinator_core muster_daemon muster_data muster_model muster_rpc
    muster_tree nlohmann_json::nlohmann_json TBB::tbb)

add_subdirectory(run)

add_executable(muster main.cc)
target_compile_definitions(muster PRIVATE MUSTER_VERSION="${PROJECT_VERSION}")
target_link_libraries(muster PRIVATE muster_client CLI11::CLI11)
set_target_properties(muster PROPERTIES MUSTER_ARCHIVES ON)

# These run once per command, and optimising them would take longer than all of their runs.
set_source_files_properties(
  commands/group_commands.cc commands/importance_command.cc output/json_output.cc commands/world_commands.cc
  PROPERTIES COMPILE_OPTIONS -O0)
# Unoptimised, declaring the options would be a sixth of every command's start.
set_source_files_properties(main.cc PROPERTIES COMPILE_OPTIONS -Og)
