# The core, free of gRPC.
muster_library(muster_coordinator_core
  SOURCES
    client_calls.cc
    coordinator.cc
    jobs/job_store.cc
    jobs/jobs.cc
    jobs/scheduler.cc
    members/answer.cc
    members/member.cc
    members/membership.cc
    members/topology.cc
    members/worker_pool.cc
    reservations/client_groups.cc
    reservations/reservations.cc
    reservations/task_queue.cc
    reservations/tasks.cc
    security/access.cc
    state/database.cc
    state/journal.cc
    worlds/gathering.cc
    worlds/group.cc
    worlds/stalls.cc
    worlds/store.cc
    worlds/world.cc
    worlds/worlds.cc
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
  SOURCES
    rpc/event_loop.cc rpc/reflection.cc rpc/service.cc security/certificates.cc server.cc
    ${standard_services}
  PUBLIC muster_common
  PRIVATE muster_coordinator_core muster_http muster_rpc OpenSSL::Crypto)
target_include_directories(muster_coordinator SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
