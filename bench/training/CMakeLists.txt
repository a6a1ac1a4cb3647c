# gpu.py runs this, and scripts/gpu-bundle builds it. It is no part of the default build.
if(MUSTER_HAS_CUDA)
  add_executable(profile_gpu EXCLUDE_FROM_ALL profile_gpu.cc)
  target_link_libraries(profile_gpu PRIVATE muster_comm muster_data muster_tree CUDA::cudart_static)
  set_target_properties(profile_gpu PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench/bin)
endif()
