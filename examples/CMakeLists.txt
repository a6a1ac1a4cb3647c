cmake_minimum_required(VERSION 3.25)
project(MusterExamples LANGUAGES CXX)

if(PROJECT_IS_TOP_LEVEL)
  find_package(Muster 0.1 REQUIRED)
endif()

foreach(example elastic mesh_all_reduce)
  add_executable(${example} ${example}.cc)
  target_link_libraries(${example} PRIVATE Muster::muster)
endforeach()
