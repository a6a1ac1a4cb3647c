muster_test(files_test SOURCES atomic_file_test.cc data_roots_test.cc LIBRARIES muster_common)

muster_test(device_matrix_test
  SOURCES device_matrix_test.cc
  LIBRARIES muster_common nlohmann_json::nlohmann_json)
target_compile_definitions(device_matrix_test PRIVATE
  MUSTER_SHARED_DIR="${PROJECT_SOURCE_DIR}/../shared")
