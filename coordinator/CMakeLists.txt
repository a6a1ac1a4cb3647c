# The core, free of gRPC.
muster_library(muster_coordinator_core
  SOURCES
    coordinator.cc
    database.cc
    group.cc
    job_store.cc
    jobs.cc
    member.cc
    membership.cc
    scheduler.cc
    topology.cc
    worker_pool.cc
    world.cc
    worlds.cc
  PUBLIC muster_proto
  PRIVATE SQLite::SQLite3)

muster_library(muster_coordinator
  SOURCES server.cc service.cc
  PUBLIC muster_common
  PRIVATE muster_coordinator_core muster_rpc gRPC::grpc++_reflection)
