# Optimised, unlike the tests themselves: these do the heavy work.
muster_library(muster_tree_test_support
  SOURCES host_gpu.cc random_problem.cc reference_learner.cc test_mesh.cc
  PUBLIC muster_model muster_test_support muster_tree)

muster_test(tree_test
  SOURCES grow_test.cc kernels_test.cc numerics_test.cc params_test.cc train_test.cc
  LIBRARIES muster_tree_test_support TBB::tbb)

# Needs a GPU, so CTest does not run it.
if(MUSTER_HAS_NCCL)
  add_executable(mesh_check mesh_check.cc)
  target_link_libraries(mesh_check PRIVATE muster_tree_test_support GTest::gtest)
  set_target_properties(mesh_check PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
endif()
