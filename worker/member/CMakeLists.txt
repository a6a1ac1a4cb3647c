# Users include world.h, which shows neither gRPC nor Protocol Buffers.
muster_library(muster_member
  SOURCES epoch.cc group_rendezvous.cc session.cc world.cc
  PUBLIC muster_comm muster_common
  PRIVATE muster_rpc)
