# The core, free of gRPC.
muster_library(muster_coordinator_core
  SOURCES
    access.cc
    answer.cc
    client_groups.cc
    coordinator.cc
    database.cc
    group.cc
    job_store.cc
    jobs.cc
    member.cc
    membership.cc
    reservations.cc
    scheduler.cc
    store.cc
    task_queue.cc
    tasks.cc
    topology.cc
    worker_pool.cc
    world.cc
    worlds.cc
  PUBLIC muster_proto
  PRIVATE OpenSSL::Crypto SQLite::SQLite3)

find_path(GRPC_PROTO_DIR grpc/health/v1/health.proto PATHS /usr/share/grpc-proto REQUIRED)
set(health grpc/health/v1/health)
add_custom_command(
  OUTPUT ${health}.pb.cc ${health}.pb.h ${health}.grpc.pb.cc ${health}.grpc.pb.h
  COMMAND protobuf::protoc --proto_path=${GRPC_PROTO_DIR} --cpp_out=. --grpc_out=.
          --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin> ${health}.proto)
set_source_files_properties(${health}.pb.cc ${health}.grpc.pb.cc PROPERTIES COMPILE_OPTIONS -O0)

muster_library(muster_coordinator
  SOURCES certificates.cc event_loop.cc server.cc service.cc ${health}.pb.cc ${health}.grpc.pb.cc
  PUBLIC muster_common
  PRIVATE muster_coordinator_core muster_rpc gRPC::grpc++_reflection OpenSSL::Crypto)
target_include_directories(muster_coordinator SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
