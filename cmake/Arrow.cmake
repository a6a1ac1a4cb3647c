# Defines Arrow::arrow_shared and Parquet::parquet_shared: an installed Arrow if there is one, else
# the libraries and headers in Apache's pyarrow wheel (Debian 12 has no Arrow package).

find_package(Arrow CONFIG QUIET)
find_package(Parquet CONFIG QUIET)
if(Arrow_FOUND AND Parquet_FOUND)
  return()
endif()

set(wheel_version 27.0.0)
set(wheel_soversion 2700)
set(MUSTER_DEPS_DIR ${PROJECT_SOURCE_DIR}/.deps CACHE PATH "Where the pyarrow wheel is unpacked")
set(wheel_root ${MUSTER_DEPS_DIR}/pyarrow-${wheel_version})
set(wheel ${wheel_root}/pyarrow)

if(NOT EXISTS ${wheel}/libarrow.so.${wheel_soversion})
  find_package(Python3 REQUIRED COMPONENTS Interpreter)
  message(STATUS "Muster: fetching pyarrow ${wheel_version} for its Arrow libraries")
  execute_process(
    COMMAND ${Python3_EXECUTABLE} -m pip install --quiet --disable-pip-version-check --no-deps
            --no-compile --only-binary=:all: --target ${wheel_root} pyarrow==${wheel_version}
    COMMAND_ERROR_IS_FATAL ANY)
endif()

function(import_wheel_library target name)
  add_library(${target} SHARED IMPORTED)
  set_target_properties(${target} PROPERTIES
    IMPORTED_LOCATION ${wheel}/lib${name}.so.${wheel_soversion}
    INTERFACE_INCLUDE_DIRECTORIES ${wheel}/include)
endfunction()
import_wheel_library(Arrow::arrow_shared arrow)
import_wheel_library(Parquet::parquet_shared parquet)

# For installing. Nothing links libarrow_s3: it is loaded for the first s3:// path.
set(MUSTER_WHEEL_LIBRARIES arrow arrow_s3 parquet)
list(TRANSFORM MUSTER_WHEEL_LIBRARIES REPLACE ".+" "${wheel}/lib\\0.so.${wheel_soversion}")
set(MUSTER_WHEEL_LICENCES ${wheel_root}/pyarrow-${wheel_version}.dist-info/licenses)
