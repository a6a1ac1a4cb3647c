# The headers under include/, and those that they include, show neither gRPC nor Protocol Buffers.
muster_library(muster_member
  SOURCES
    activity.cc
    epoch.cc
    epoch_reports.cc
    group.cc
    group_rendezvous.cc
    join.cc
    mesh.cc
    session.cc
    solo_session.cc
    store.cc
    watched_communicator.cc
    world.cc
    world_state.cc
  PUBLIC muster_comm muster_common
  PRIVATE muster_rpc)
target_include_directories(muster_member PUBLIC ${CMAKE_CURRENT_SOURCE_DIR}/include)
