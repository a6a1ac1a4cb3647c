muster_library(muster_common
  SOURCES
    atomic_file.cc
    device_matrix.cc
    group_ranks.cc
    nested_shape.cc
    status.cc
    tensor_layout.cc
  PUBLIC absl::status absl::statusor absl::strings absl::str_format absl::time)
