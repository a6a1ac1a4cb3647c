muster_library(muster_conformance SOURCES conformance.cc PUBLIC muster_test_support GTest::gtest)

muster_test(comm_test
  SOURCES
    conformance_test.cc
    host_collectives_test.cc
  LIBRARIES muster_conformance)
