muster_library(muster_test_support
  SOURCES
    memory_rendezvous.cc
    nccl_double.cc
    rank_processes.cc
    ranks.cc
  PUBLIC muster_comm Threads::Threads
  PRIVATE GTest::gtest ${CMAKE_DL_LIBS})

set(nccl_double_path "")
if(MUSTER_HAS_NCCL)
  add_library(nccl_double MODULE nccl_double/fabric.cc nccl_double/library.cc)
  target_include_directories(nccl_double SYSTEM PRIVATE
    ${NCCL_INCLUDE_DIR} ${CUDAToolkit_INCLUDE_DIRS})
  target_link_libraries(nccl_double PRIVATE muster_comm)
  add_dependencies(muster_test_support nccl_double)
  set(nccl_double_path $<TARGET_FILE:nccl_double>)
endif()
target_compile_definitions(muster_test_support PRIVATE MUSTER_NCCL_DOUBLE="${nccl_double_path}")
