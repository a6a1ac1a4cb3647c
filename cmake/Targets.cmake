# Where programs find the libraries that are Muster's own: lib/muster, in a build as when installed.
include(GNUInstallDirs)
file(RELATIVE_PATH MUSTER_BIN_TO_PRIVATE ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/muster)
cmake_path(SET MUSTER_PRIVATE_FOLDER NORMALIZE ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${MUSTER_BIN_TO_PRIVATE})
set(CMAKE_BUILD_RPATH ${MUSTER_PRIVATE_FOLDER})
# Unlike a RUNPATH, an RPATH also serves the libraries' own libraries, and a sanitizer's dlopen.
string(APPEND CMAKE_EXE_LINKER_FLAGS " -Wl,--disable-new-dtags")

# muster_library(NAME SOURCES ... [PUBLIC libraries] [PRIVATE libraries])
# A static library whose headers are included from the repository root.
function(muster_library name)
  cmake_parse_arguments(ARG "" "" "SOURCES;PUBLIC;PRIVATE" ${ARGN})
  add_library(${name} STATIC ${ARG_SOURCES})
  target_include_directories(${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  allow_archives(ARG_PUBLIC)
  allow_archives(ARG_PRIVATE)
  target_link_libraries(${name} PUBLIC ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
endfunction()

# muster_test(NAME SOURCES ... LIBRARIES ...)
# A GoogleTest program in build/tests/bin. Tests compile without optimisation, to build faster.
function(muster_test name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name} ${ARG_SOURCES})
  target_compile_options(${name} PRIVATE -O0)
  target_link_libraries(${name} PRIVATE ${ARG_LIBRARIES} GTest::gmock_main)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  add_dependencies(cpp_tests ${name})
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
    PROPERTIES TIMEOUT 300 ENVIRONMENT MUSTER_HOME=${PROJECT_BINARY_DIR}/tests/home)
endfunction()
