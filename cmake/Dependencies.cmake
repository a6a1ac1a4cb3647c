# Libraries. scripts/setup installs them.

find_package(Threads REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(Protobuf REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(ZLIB REQUIRED)
foreach(package absl gRPC Gloo TBB hwy FastFloat spdlog CLI11 nlohmann_json prometheus-cpp)
  find_package(${package} CONFIG REQUIRED)
endforeach()
include(${CMAKE_CURRENT_LIST_DIR}/Archives.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/Arrow.cmake)
