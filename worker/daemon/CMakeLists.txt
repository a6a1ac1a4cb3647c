muster_library(muster_daemon
  SOURCES
    check/check.cc
    check/slow_parts.cc
    check/speed.cc
    check/verify.cc
    device.cc
    job_inputs.cc
    job_reporter.cc
    job_runner.cc
    mesh_choice.cc
    model_file.cc
    operation.cc
    placement.cc
    process.cc
    supervisor.cc
    task_runner.cc
    worker.cc
  PUBLIC muster_member
  PRIVATE muster_data muster_model muster_proto muster_tree TBB::tbb)
