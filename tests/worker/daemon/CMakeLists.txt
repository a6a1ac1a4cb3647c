muster_test(daemon_test SOURCES supervisor_test.cc LIBRARIES muster_daemon)
