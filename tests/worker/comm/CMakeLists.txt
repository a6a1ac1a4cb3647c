muster_library(muster_conformance SOURCES conformance.cc PUBLIC muster_test_support GTest::gtest)

muster_test(comm_test
  SOURCES
    conformance_test.cc
    host_backend_test.cc
    host_collectives_test.cc
    open_test.cc
  LIBRARIES muster_conformance ${CMAKE_DL_LIBS})

# Needs a GPU, so CTest does not run it.
if(MUSTER_HAS_NCCL)
  add_executable(nccl_check candidate.cu nccl_check.cc)
  target_link_libraries(nccl_check PRIVATE muster_conformance CUDA::cudart_static)
  set_target_properties(nccl_check PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
endif()
