# Static archives of gRPC, Protocol Buffers and Abseil. As shared libraries they are some fifty files,
# and loading those takes longer than training on a small table. Only a program may take them in:
# libmuster shares Abseil with its users. What they use in turn, such as OpenSSL, stays shared.

include(CMakeDependentOption)
cmake_dependent_option(MUSTER_ARCHIVES "Link gRPC, Protocol Buffers and Abseil into the command" ON
  "NOT MUSTER_SANITIZE;NOT MUSTER_FUZZ" OFF)

set(MUSTER_ARCHIVE_FILES)
if(MUSTER_ARCHIVES)
  foreach(name grpc++ grpc gpr upb address_sorting re2 protobuf absl_base)
    find_library(ARCHIVE_${name} lib${name}.a REQUIRED)
    list(APPEND MUSTER_ARCHIVE_FILES ${ARCHIVE_${name}})
  endforeach()
  cmake_path(REPLACE_FILENAME ARCHIVE_absl_base libabsl_*.a OUTPUT_VARIABLE pattern)
  file(GLOB abseil ${pattern})
  find_library(CARES_LIBRARY cares REQUIRED)
  add_library(muster_archives INTERFACE IMPORTED)
  target_link_libraries(muster_archives INTERFACE "$<LINK_GROUP:RESCAN,${MUSTER_ARCHIVE_FILES};${abseil}>"
    ${CARES_LIBRARY} OpenSSL::SSL ZLIB::ZLIB)
endif()

# Makes a list of libraries yield the archives instead when it is linked into a program that has the
# property MUSTER_ARCHIVES.
function(allow_archives libraries)
  if(MUSTER_ARCHIVES)
    list(TRANSFORM ${libraries} REPLACE "^(absl|gRPC|protobuf)::.*"
      "$<IF:$<BOOL:$<TARGET_PROPERTY:MUSTER_ARCHIVES>>,muster_archives,\\0>")
    set(${libraries} ${${libraries}} PARENT_SCOPE)
  endif()
endfunction()
