muster_test(coordinator_test
  SOURCES jobs_test.cc reservations_test.cc simulation_test.cc worlds_test.cc
  LIBRARIES muster_coordinator_core muster_http SQLite::SQLite3)
