muster_library(muster_common
  SOURCES
    status.cc
  PUBLIC absl::status absl::statusor absl::strings absl::str_format absl::time)
