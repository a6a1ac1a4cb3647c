# gpu.py runs this, and scripts/gpu-bundle builds it. It is no part of the default build.
if(MUSTER_HAS_CUDA)
  add_executable(profile_gpu EXCLUDE_FROM_ALL profile_gpu.cc)
  target_link_libraries(profile_gpu PRIVATE muster_comm muster_data muster_tree CUDA::cudart_static)
  set_target_properties(profile_gpu PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench/bin)
endif()

# compare.py runs these.
add_executable(time_muster time_muster.cc)
target_link_libraries(time_muster PRIVATE muster_comm muster_data muster_model muster_tree TBB::tbb)
add_executable(time_lightgbm time_lightgbm.cc)
target_include_directories(time_lightgbm PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(time_lightgbm PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(time_muster time_lightgbm PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench/bin)
