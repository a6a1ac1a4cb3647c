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
  PUBLIC muster_common
  PRIVATE gloo Threads::Threads)
# Honours `omp simd`, without the OpenMP runtime.
set_source_files_properties(host/reduction.cc PROPERTIES COMPILE_OPTIONS -fopenmp-simd)

if(MUSTER_HAS_CUDA)
  # Only the header is needed to build: the library is loaded at run time.
  find_path(NCCL_INCLUDE_DIR nccl.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
endif()
if(MUSTER_HAS_CUDA AND NCCL_INCLUDE_DIR)
  set(MUSTER_HAS_NCCL ON CACHE INTERNAL "")
  target_sources(muster_comm PRIVATE
    nccl/cuda_runtime.cc
    nccl/nccl_api.cc
    nccl/nccl_backend.cc
    nccl/nccl_handle.cc)
  target_include_directories(muster_comm SYSTEM PRIVATE ${NCCL_INCLUDE_DIR})
  target_link_libraries(muster_comm PRIVATE CUDA::cudart_static ${CMAKE_DL_LIBS})
else()
  set(MUSTER_HAS_NCCL OFF CACHE INTERNAL "")
  target_sources(muster_comm PRIVATE nccl/without_nccl.cc)
endif()
message(STATUS "Muster: NCCL ${MUSTER_HAS_NCCL}")
