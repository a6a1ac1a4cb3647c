find_package(GTest CONFIG REQUIRED)
include(GoogleTest)
add_custom_target(cpp_tests)

add_subdirectory(support)
add_subdirectory(common)
add_subdirectory(coordinator)
add_subdirectory(fuzz)
add_subdirectory(worker)
