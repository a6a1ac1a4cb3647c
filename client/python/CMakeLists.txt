# The Python package. A build leaves it importable from build/python; a wheel holds what the
# component `python` installs.

find_package(Python 3.11 REQUIRED
  COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

set(package ${PROJECT_BINARY_DIR}/python/muster)

# One extension holds all bindings: Protocol Buffers lets a process define its messages only once.
nanobind_add_module(muster_core STABLE_ABI NB_SUPPRESS_WARNINGS
  bind_client.cc
  bind_model.cc
  bind_tables.cc
  bind_train.cc
  errors.cc
  long_call.cc
  module.cc
  scorer.cc
  settings.cc
  threads.cc
  training.cc)
# These touch every value. The rest is glue, which nanobind compiles for size.
set_source_files_properties(bind_tables.cc scorer.cc PROPERTIES COMPILE_OPTIONS -O2)
target_compile_definitions(muster_core PRIVATE MUSTER_VERSION="${PROJECT_VERSION}")
target_link_libraries(muster_core PRIVATE
  muster_arrow_columns muster_client muster_daemon muster_data muster_model muster_tree TBB::tbb)
# Nothing inside may bind to the like-named symbols of PyTorch or grpcio.
target_link_options(muster_core PRIVATE LINKER:--exclude-libs,ALL LINKER:--as-needed)
set_target_properties(muster_core PROPERTIES
  OUTPUT_NAME _core
  LIBRARY_OUTPUT_DIRECTORY ${package}
  INSTALL_RPATH $ORIGIN/lib/muster)
add_subdirectory(dist)

nanobind_add_stub(muster_stub
  MODULE _core OUTPUT ${package}/_core.pyi PYTHON_PATH ${package} DEPENDS muster_core)
add_custom_target(muster_python DEPENDS muster muster_stub)

# Links, so that an edit needs no build.
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/muster muster/*)
list(REMOVE_ITEM sources __pycache__)
file(MAKE_DIRECTORY ${package})
foreach(source IN LISTS sources)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/muster/${source} ${package}/${source} SYMBOLIC)
endforeach()
file(CREATE_LINK ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${package}/bin SYMBOLIC)

if(SKBUILD)
  install(TARGETS muster_core DESTINATION muster COMPONENT python)
  install(FILES ${package}/_core.pyi DESTINATION muster COMPONENT python)
  install(TARGETS muster DESTINATION muster/bin COMPONENT python)
  install(TARGETS muster_arrow DESTINATION muster/lib/muster COMPONENT python)
  if(MUSTER_WHEEL_LIBRARIES)
    # With a copy of its own, the package works beside any pyarrow, or none.
    install(FILES ${MUSTER_WHEEL_LIBRARIES} DESTINATION muster/lib/muster COMPONENT python)
    install(DIRECTORY ${MUSTER_WHEEL_LICENCES}/ DESTINATION muster/licenses/arrow COMPONENT python)
  endif()
endif()
