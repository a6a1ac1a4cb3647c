muster_library(muster_common
  SOURCES
    address.cc
    atomic_file.cc
    container_limits.cc
    credentials.cc
    data_roots.cc
    device_matrix.cc
    group_ranks.cc
    ids.cc
    log.cc
    nested_shape.cc
    object_path.cc
    port_holder.cc
    printable.cc
    process.cc
    secrets.cc
    status.cc
    tensor_layout.cc
  PUBLIC absl::status absl::statusor absl::strings absl::str_format absl::time
  PRIVATE spdlog::spdlog)
