# run.py builds and runs these. They are no part of the default build.

function(collectives_benchmark name)
  add_executable(${name} EXCLUDE_FROM_ALL ${name}.cc)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
  # Gloo's reductions are templates, which only -O3 vectorises.
  target_compile_options(${name} PRIVATE -O3)
  target_link_libraries(${name} PRIVATE ${ARGN})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench/bin)
endfunction()

collectives_benchmark(muster_all_reduce muster_test_support)
collectives_benchmark(gloo_all_reduce muster_test_support gloo)

find_package(MPI QUIET COMPONENTS C)
if(MPI_FOUND)
  collectives_benchmark(mpi_all_reduce MPI::MPI_C)
endif()

if(MUSTER_HAS_NCCL)
  collectives_benchmark(nccl_overhead muster_test_support)
  target_include_directories(nccl_overhead SYSTEM PRIVATE
    ${NCCL_INCLUDE_DIR} ${CUDAToolkit_INCLUDE_DIRS})
endif()
