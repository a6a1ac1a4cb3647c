muster_library(muster_comm
  SOURCES
    call.cc
    checked_communicator.cc
    host/connect.cc
    host/exchanger.cc
    host/gloo_link.cc
    host/host_communicator.cc
    host/reduction.cc
    host/shared_memory_handshake.cc
    host/shared_memory_link.cc
    host/teams.cc
    host_collectives.cc
    open.cc
    opening.cc
    nccl/without_cuda.cc
  PUBLIC muster_common
  PRIVATE gloo Threads::Threads)
# Honours `omp simd`, without the OpenMP runtime.
set_source_files_properties(host/reduction.cc PROPERTIES COMPILE_OPTIONS -fopenmp-simd)
