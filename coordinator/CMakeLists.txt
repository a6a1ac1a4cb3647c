# The core, free of gRPC.
muster_library(muster_coordinator_core
  SOURCES
    access.cc
    answer.cc
    client_calls.cc
    client_groups.cc
    coordinator.cc
    database.cc
    gathering.cc
    group.cc
    job_store.cc
    jobs.cc
    journal.cc
    member.cc
    membership.cc
    reservations.cc
    scheduler.cc
    stalls.cc
    store.cc
    task_queue.cc
    tasks.cc
    topology.cc
    worker_pool.cc
    world.cc
    worlds.cc
  PUBLIC muster_proto
  PRIVATE OpenSSL::Crypto SQLite::SQLite3 ZLIB::ZLIB)

add_subdirectory(http)

find_path(GRPC_PROTO_DIR grpc/health/v1/health.proto PATHS /usr/share/grpc-proto REQUIRED)
set(standard_services)
foreach(name grpc/health/v1/health grpc/reflection/v1alpha/reflection)
  add_custom_command(
    OUTPUT ${name}.pb.cc ${name}.pb.h ${name}.grpc.pb.cc ${name}.grpc.pb.h
    COMMAND protobuf::protoc --proto_path=${GRPC_PROTO_DIR} --cpp_out=. --grpc_out=.
            --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin> ${name}.proto)
  list(APPEND standard_services ${name}.pb.cc ${name}.grpc.pb.cc)
endforeach()
set_source_files_properties(${standard_services} PROPERTIES COMPILE_OPTIONS -O0)

muster_library(muster_coordinator
  SOURCES certificates.cc event_loop.cc reflection.cc server.cc service.cc ${standard_services}
  PUBLIC muster_common
  PRIVATE muster_coordinator_core muster_http muster_rpc OpenSSL::Crypto)
target_include_directories(muster_coordinator SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
