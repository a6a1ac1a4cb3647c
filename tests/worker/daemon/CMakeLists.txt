muster_test(daemon_test
  SOURCES mesh_choice_test.cc supervisor_test.cc tasks_test.cc
  LIBRARIES muster_client muster_coordinator muster_daemon muster_test_support muster_tree_test_support)
