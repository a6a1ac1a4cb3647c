set(type.css text/css)
set(type.html text/html)
set(type.js text/javascript)
set(type.svg image/svg+xml)
file(GLOB page CONFIGURE_DEPENDS page/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page})
set(page_files)
foreach(file ${page})
  cmake_path(GET file FILENAME name)
  cmake_path(GET file EXTENSION extension)
  file(READ ${file} text)
  string(APPEND page_files "{\"/${name}\", \"${type${extension}}\", R\"file(${text})file\"},\n")
endforeach()
configure_file(page.cc.in page.cc @ONLY)

set(libevent)
foreach(part core extra openssl)
  find_library(LIBEVENT_${part} event_${part} REQUIRED)
  list(APPEND libevent ${LIBEVENT_${part}})
endforeach()

muster_library(muster_http
  SOURCES http_server.cc metrics.cc site.cc tls_context.cc ${CMAKE_CURRENT_BINARY_DIR}/page.cc
  PUBLIC muster_common
  PRIVATE muster_coordinator_core OpenSSL::SSL prometheus-cpp::core ${libevent})
set_source_files_properties(metrics.cc
  PROPERTIES COMPILE_DEFINITIONS MUSTER_VERSION="${PROJECT_VERSION}")
