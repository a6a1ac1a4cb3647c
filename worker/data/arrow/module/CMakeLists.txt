# The version in its name keeps a worker that outlives an upgrade from loading the new module.
add_library(muster_arrow MODULE decompress.cc entries.cc parquet_column.cc parquet_reader.cc s3.cc)
target_include_directories(muster_arrow PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(muster_arrow PRIVATE Arrow::arrow_shared Parquet::parquet_shared)
set_target_properties(muster_arrow PROPERTIES
  OUTPUT_NAME muster_arrow-${PROJECT_VERSION}
  CXX_VISIBILITY_PRESET hidden
  LIBRARY_OUTPUT_DIRECTORY ${MUSTER_PRIVATE_FOLDER})
if(NOT MUSTER_SANITIZE AND NOT MUSTER_FUZZ)
  target_link_options(muster_arrow PRIVATE LINKER:--no-undefined)
  set_source_files_properties(parquet_column.cc PROPERTIES COMPILE_OPTIONS "-O3;-fno-trapping-math")
endif()
