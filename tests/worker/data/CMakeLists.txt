muster_test(data_test
  SOURCES binning_test.cc features_test.cc load_fixture.cc load_test.cc
  LIBRARIES muster_data muster_test_support TBB::tbb)
