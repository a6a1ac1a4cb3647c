cmake_minimum_required(VERSION 3.25)
project(Muster VERSION 0.1.0 LANGUAGES C CXX)

option(MUSTER_CUDA "Build the CUDA kernels and the NCCL backend when the toolkit is found" ON)
option(MUSTER_TESTS "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(MUSTER_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(MUSTER_FUZZ "Build the fuzz targets, with both sanitizers; needs Clang" OFF)

include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)
include(cmake/Fuzz.cmake)

add_subdirectory(common)
add_subdirectory(proto)
add_subdirectory(coordinator)
add_subdirectory(worker)
add_subdirectory(client)

if(MUSTER_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench/collectives)
endif()
