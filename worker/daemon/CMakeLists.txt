muster_library(muster_daemon
  SOURCES device.cc job_reporter.cc job_runner.cc process.cc supervisor.cc worker.cc
  PUBLIC muster_member
  PRIVATE muster_data muster_model muster_proto muster_tree TBB::tbb)
