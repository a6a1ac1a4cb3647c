target_sources(muster_core PRIVATE bind_collectives.cc bind_world.cc interrupt_watch.cc membership.cc)
target_link_libraries(muster_core PRIVATE muster_member muster_proto)
