muster_library(muster_simd SOURCES sort.cc)
# Highway's headers, without its library: see targets.h.
target_include_directories(muster_simd SYSTEM PUBLIC
  $<TARGET_PROPERTY:hwy::hwy,INTERFACE_INCLUDE_DIRECTORIES>)
# Or GCC copies Highway's look-up tables to the stack at each use, and sorts seven times as slowly.
# AddressSanitizer would take a merged table for a local that another thread's scope has ended.
if(NOT MUSTER_SANITIZE AND NOT MUSTER_FUZZ)
  target_compile_options(muster_simd PRIVATE -fmerge-all-constants)
endif()
# Assertions would call into that library.
target_compile_definitions(muster_simd PUBLIC HWY_IS_DEBUG_BUILD=0)
