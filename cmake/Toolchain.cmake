# Compilers and their flags. Sets MUSTER_HAS_CUDA.

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
  set(CMAKE_CUDA_COMPILER_LAUNCHER ${CCACHE})
endif()

# A fused multiply-add rounds differently, and models must not depend on the processor.
add_compile_options(
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wno-missing-field-initializers;-ffp-contract=off>"
  "$<$<COMPILE_LANGUAGE:CXX>:-fno-semantic-interposition>"
  "$<$<COMPILE_LANGUAGE:CUDA>:--fmad=false;--expt-relaxed-constexpr>")

if(MUSTER_SANITIZE OR MUSTER_FUZZ)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${sanitizers};-O1;-g1;-fno-omit-frame-pointer>")
  add_link_options(${sanitizers})
endif()

set(MUSTER_HAS_CUDA OFF)
if(MUSTER_CUDA)
  include(CheckLanguage)
  check_language(CUDA)
  if(CMAKE_CUDA_COMPILER)
    set(CMAKE_CUDA_ARCHITECTURES "80-real;90" CACHE STRING "GPU generations to build for")
    enable_language(CUDA)
    # CMake 3.25.1 knows no C++20 flag for nvcc.
    set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
    set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
    set(CMAKE_CUDA_STANDARD 20)
    # It also fails without this target, whose library recent toolkits lack.
    add_library(CUDA::nvToolsExt INTERFACE IMPORTED)
    find_package(CUDAToolkit REQUIRED)
    set(MUSTER_HAS_CUDA ON)
  endif()
endif()
message(STATUS "Muster: CUDA ${MUSTER_HAS_CUDA}")
