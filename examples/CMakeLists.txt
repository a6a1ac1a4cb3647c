cmake_minimum_required(VERSION 3.25)
project(MusterExamples LANGUAGES CXX)

if(PROJECT_IS_TOP_LEVEL)
  find_package(Muster 0.1 REQUIRED)
endif()

add_executable(mesh_all_reduce mesh_all_reduce.cc)
target_link_libraries(mesh_all_reduce PRIVATE Muster::muster)
