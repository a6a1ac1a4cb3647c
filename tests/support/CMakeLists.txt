muster_library(muster_test_support
  SOURCES
    memory_rendezvous.cc
    ranks.cc
  PUBLIC muster_comm Threads::Threads)
