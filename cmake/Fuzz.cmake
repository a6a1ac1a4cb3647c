# Fuzz targets, which scripts/fuzz builds and runs. Included before any target is defined.

if(MUSTER_FUZZ)
  if(NOT CMAKE_CXX_COMPILER_ID STREQUAL Clang)
    message(FATAL_ERROR "MUSTER_FUZZ needs Clang, for libFuzzer")
  endif()
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-O1;-fsanitize=fuzzer-no-link,float-cast-overflow>")
endif()

# muster_fuzzer(NAME SOURCES ... LIBRARIES ...)
# The program build-fuzz/bin/NAME_fuzzer. Other builds only compile it, so that it is linted.
function(muster_fuzzer name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LIBRARIES" ${ARGN})
  if(MUSTER_FUZZ)
    add_executable(${name}_fuzzer ${ARG_SOURCES})
    target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
  else()
    add_library(${name}_fuzzer OBJECT ${ARG_SOURCES})
    target_compile_options(${name}_fuzzer PRIVATE -O0)
  endif()
  target_link_libraries(${name}_fuzzer PRIVATE ${ARG_LIBRARIES})
endfunction()
