# run.py builds and runs these. They are no part of the default build.

add_executable(join_mesh EXCLUDE_FROM_ALL join_mesh.cc)
target_link_libraries(join_mesh PRIVATE Muster::muster)

add_executable(simulate_members EXCLUDE_FROM_ALL simulate_members.cc)
target_link_libraries(simulate_members PRIVATE muster_daemon muster_rpc)

set_target_properties(join_mesh simulate_members PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench/bin)
