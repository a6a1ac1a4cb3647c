# CPack reads this once for each kind of package. Install.cmake describes the components.

if(CPACK_GENERATOR STREQUAL DEB)
  set(components command library system debian)
else()
  # Not the library, whose users must link the same Abseil as it does.
  set(components command bundle system)
endif()
set(CPACK_INSTALL_CMAKE_PROJECTS)
foreach(component IN LISTS components)
  list(APPEND CPACK_INSTALL_CMAKE_PROJECTS "${CPACK_MUSTER_BUILD_DIR}" Muster ${component} /)
endforeach()
