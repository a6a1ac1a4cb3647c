# Optimised, unlike the tests themselves: these do the heavy work.
muster_library(muster_tree_test_support
  SOURCES host_gpu.cc random_problem.cc reference_learner.cc
  PUBLIC muster_tree)

muster_test(tree_test
  SOURCES kernels_test.cc numerics_test.cc train_test.cc
  LIBRARIES muster_tree_test_support muster_model muster_test_support TBB::tbb)
