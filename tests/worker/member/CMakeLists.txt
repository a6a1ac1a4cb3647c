muster_test(member_test
  SOURCES world_test.cc
  LIBRARIES muster_client muster_coordinator muster_member muster_rpc muster_test_support ${CMAKE_DL_LIBS})
