set(protos proto/job.proto proto/task.proto proto/member.proto proto/coordinator.proto
  proto/monitor.proto proto/state.proto)
set(messages job.pb.cc task.pb.cc member.pb.cc coordinator.pb.cc monitor.pb.cc state.pb.cc)
set(service coordinator.grpc.pb.cc)
set(headers ${messages} ${service})
list(TRANSFORM headers REPLACE "cc$" "h")

set(protoc protobuf::protoc --proto_path=${PROJECT_SOURCE_DIR})
list(TRANSFORM protos PREPEND ${PROJECT_SOURCE_DIR}/)
add_custom_command(
  OUTPUT ${messages} ${service} ${headers}
  COMMAND ${protoc} --cpp_out=${PROJECT_BINARY_DIR} ${protos}
  COMMAND ${protoc} --grpc_out=${PROJECT_BINARY_DIR}
          --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>
          ${PROJECT_SOURCE_DIR}/proto/coordinator.proto
  DEPENDS ${protos})

# The messages, free of gRPC.
muster_library(muster_proto
  SOURCES collective.cc curves.cc errors.cc groups.cc key_values.cc status_words.cc ${messages}
  PUBLIC muster_common protobuf::libprotobuf)
target_include_directories(muster_proto SYSTEM PUBLIC $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}>)

muster_library(muster_rpc
  SOURCES rpc.cc ${service}
  PUBLIC muster_proto gRPC::grpc++
  PRIVATE absl::synchronization)
