# For use while installing, or in a script.

# Sets `result` to the system libraries that some programs or modules need.
function(find_system_libraries result)
  # The C and C++ runtimes are the host's, since its CUDA driver and its NCCL load them too.
  file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${ARGN} RESOLVED_DEPENDENCIES_VAR libraries
    PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread|resolv|gcc_s|stdc\\+\\+)\\.so"
    POST_EXCLUDE_REGEXES "/muster/lib(arrow|parquet)")
  set(${result} "${libraries}" PARENT_SCOPE)
endfunction()

# Installs the copyright files of the libraries' Debian packages.
function(install_copyrights libraries licence_folder)
  set(patterns)
  foreach(library IN LISTS libraries)
    file(REAL_PATH "${library}" file)
    list(APPEND patterns "${file}")
  endforeach()
  # Some packages still list their files under /lib.
  list(TRANSFORM patterns REPLACE "^/usr" "*")
  execute_process(COMMAND dpkg-query --search ${patterns} OUTPUT_VARIABLE owners
    COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX REPLACE ":[^\n]*\n" " " owners "${owners}")
  separate_arguments(packages UNIX_COMMAND "${owners}")
  list(REMOVE_DUPLICATES packages)
  foreach(package IN LISTS packages)
    file(REAL_PATH /usr/share/doc/${package}/copyright file)
    file(INSTALL "${file}" DESTINATION "${licence_folder}/${package}")
  endforeach()
  set(CMAKE_INSTALL_MANIFEST_FILES "${CMAKE_INSTALL_MANIFEST_FILES}" PARENT_SCOPE)
endfunction()

# Installs the system libraries that some programs need, each as one file under the name by which it
# is loaded, with their copyright files.
function(bundle_libraries programs library_folder licence_folder)
  find_system_libraries(libraries ${programs})
  foreach(library IN LISTS libraries)
    cmake_path(GET library FILENAME name)
    file(REAL_PATH "${library}" file)
    file(INSTALL "${file}" DESTINATION "${library_folder}" RENAME ${name})
  endforeach()
  install_copyrights("${libraries}" "${licence_folder}")
  set(CMAKE_INSTALL_MANIFEST_FILES "${CMAKE_INSTALL_MANIFEST_FILES}" PARENT_SCOPE)
endfunction()
