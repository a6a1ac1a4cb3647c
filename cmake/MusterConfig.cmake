# find_package(Muster) defines Muster::muster.

include(CMakeFindDependencyMacro)
find_dependency(absl CONFIG)
include(${CMAKE_CURRENT_LIST_DIR}/MusterTargets.cmake)
