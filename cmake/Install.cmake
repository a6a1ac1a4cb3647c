# libmuster, which users link as Muster::muster, and what `cmake --install` installs. Components:
#   command           bin/muster, and in lib/muster its Arrow module and the wheel's Arrow
#   library           libmuster, its headers and its CMake package
# and, only when asked for:
#   bundle            The command's other libraries, in lib/muster too
#   library-bundle    Those that libmuster needs, there as well
#   system            systemd units, shell completion, the manual and examples
#   debian            The units' settings, in /etc/default

include(CMakePackageConfigHelpers)

# Shared, so that users need the development files of Abseil and of nothing else.
add_library(muster_shared SHARED
  $<TARGET_OBJECTS:muster_common> $<TARGET_OBJECTS:muster_comm> $<TARGET_OBJECTS:muster_member>)
add_library(Muster::muster ALIAS muster_shared)
target_compile_features(muster_shared PUBLIC cxx_std_20)
target_include_directories(muster_shared PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/worker/member/include>)
target_link_libraries(muster_shared
  PUBLIC absl::status absl::statusor absl::str_format absl::time
  PRIVATE muster_member)
# The generated messages and the CUDA runtime stay inside.
target_link_options(muster_shared PRIVATE LINKER:--exclude-libs,ALL LINKER:--as-needed)
# Symbols are bound on loading, and not one by one while peers wait.
target_link_options(muster_shared PRIVATE LINKER:-z,now)
set(abi_version ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
set_target_properties(muster_shared PROPERTIES
  EXPORT_NAME muster
  OUTPUT_NAME muster
  LINKER_LANGUAGE CXX
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
  VERSION ${PROJECT_VERSION}
  SOVERSION ${abi_version})

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Muster)
install(TARGETS muster_shared EXPORT MusterTargets
  LIBRARY COMPONENT library
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT MusterTargets NAMESPACE Muster:: DESTINATION ${package_folder} COMPONENT library)
write_basic_package_version_file(MusterConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/MusterConfig.cmake ${PROJECT_BINARY_DIR}/MusterConfigVersion.cmake
  DESTINATION ${package_folder} COMPONENT library)

set(headers ${PROJECT_BINARY_DIR}/installed-headers/muster)
install(CODE "
  include(\"${CMAKE_CURRENT_LIST_DIR}/PublicHeaders.cmake\")
  copy_public_headers(\"${PROJECT_SOURCE_DIR}\" \"${headers}\")" COMPONENT library)
install(DIRECTORY ${headers} TYPE INCLUDE COMPONENT library)

install(TARGETS muster COMPONENT command)
install(DIRECTORY proto DESTINATION ${CMAKE_INSTALL_DATADIR}/muster COMPONENT command
  FILES_MATCHING PATTERN *.proto)

set(private_libraries ${CMAKE_INSTALL_LIBDIR}/muster)
set(licences ${CMAKE_INSTALL_DATADIR}/muster/licenses)
install(TARGETS muster_arrow DESTINATION ${private_libraries} COMPONENT command)
set_property(TARGET muster APPEND PROPERTY INSTALL_RPATH $ORIGIN/${MUSTER_BIN_TO_PRIVATE})
set_property(TARGET muster_arrow APPEND PROPERTY INSTALL_RPATH $ORIGIN)
# A path that installing rewrites is padded with an empty entry, which means the current folder.
set_target_properties(muster muster_arrow muster_shared PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
if(MUSTER_ARCHIVES)
  install(CODE "
    include(\"${CMAKE_CURRENT_LIST_DIR}/Bundle.cmake\")
    install_copyrights(\"${MUSTER_ARCHIVE_FILES}\" \"\${CMAKE_INSTALL_PREFIX}/${licences}\")"
    COMPONENT command)
endif()
if(MUSTER_WHEEL_LIBRARIES)
  # They go with the command, which must outlast the checkout.
  install(FILES ${MUSTER_WHEEL_LIBRARIES} DESTINATION ${private_libraries} COMPONENT command)
  install(DIRECTORY ${MUSTER_WHEEL_LICENCES}/ DESTINATION ${licences}/arrow COMPONENT command)
  file(MAKE_DIRECTORY ${MUSTER_PRIVATE_FOLDER})
  foreach(library IN LISTS MUSTER_WHEEL_LIBRARIES)
    cmake_path(GET library FILENAME name)
    file(CREATE_LINK ${library} ${MUSTER_PRIVATE_FOLDER}/${name} SYMBOLIC)
  endforeach()
else()
  set_target_properties(muster muster_arrow PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
endif()
function(install_bundle component programs)
  install(CODE "
    include(\"${CMAKE_CURRENT_FUNCTION_LIST_DIR}/Bundle.cmake\")
    bundle_libraries(\"${programs}\"
      \"\${CMAKE_INSTALL_PREFIX}/${private_libraries}\" \"\${CMAKE_INSTALL_PREFIX}/${licences}\")"
    COMPONENT ${component} EXCLUDE_FROM_ALL)
endfunction()
install_bundle(bundle "$<TARGET_FILE:muster>;$<TARGET_FILE:muster_arrow>")
install_bundle(library-bundle "$<TARGET_FILE:muster_shared>")

set(system COMPONENT system EXCLUDE_FROM_ALL)
install(FILES deploy/systemd/muster-coordinator.service deploy/systemd/muster-worker.service
  DESTINATION lib/systemd/system ${system})
set(manual ${CMAKE_INSTALL_DATADIR}/doc/muster)
install(FILES README.md CHANGELOG.md DESTINATION ${manual} ${system})
install(DIRECTORY docs DESTINATION ${manual} ${system})
install(DIRECTORY deploy/compose deploy/slurm DESTINATION ${manual}/deploy ${system})
function(install_completion shell folder name)
  set(script ${PROJECT_BINARY_DIR}/completion.${shell})
  install(CODE "execute_process(COMMAND \"$<TARGET_FILE:muster>\" completion ${shell}
    OUTPUT_FILE \"${script}\" COMMAND_ERROR_IS_FATAL ANY)" ${system})
  install(FILES ${script} DESTINATION ${CMAKE_INSTALL_DATADIR}/${folder} RENAME ${name} ${system})
endfunction()
install_completion(bash bash-completion/completions muster)
install_completion(fish fish/vendor_completions.d muster.fish)
install_completion(zsh zsh/vendor-completions _muster)

install(FILES deploy/systemd/muster-coordinator deploy/systemd/muster-worker
  DESTINATION /etc/default COMPONENT debian EXCLUDE_FROM_ALL)

if(PROJECT_IS_TOP_LEVEL)
  include(${CMAKE_CURRENT_LIST_DIR}/Packages.cmake)
endif()
