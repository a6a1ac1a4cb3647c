muster_library(muster_daemon
  SOURCES
    device.cc
    job/inputs.cc
    job/mesh_choice.cc
    job/model_file.cc
    job/placement.cc
    job/reporter.cc
    job/runner.cc
    supervisor.cc
    tasks/check.cc
    tasks/operation.cc
    tasks/runner.cc
    tasks/slow_parts.cc
    tasks/speed.cc
    tasks/verify.cc
    worker.cc
  PUBLIC muster_member
  PRIVATE muster_data muster_model muster_proto muster_tree TBB::tbb)
