muster_library(muster_data
  SOURCES
    arrow/load.cc
    bins/binner.cc
    bins/binning.cc
    bins/column_builder.cc
    bins/feature_plan.cc
    cells/cell_reader.cc
    cells/cells.cc
    cells/encoder.cc
    cells/times.cc
    cells/typed_cells.cc
    feature_reader.cc
    files/arrow_source.cc
    files/compressed_text.cc
    files/input_file.cc
    files/output_file.cc
    files/read_exactly.cc
    files/s3_download.cc
    files/s3_store.cc
    files/spool.cc
    formats/matching.cc
    load.cc
    loader/category_check.cc
    loader/classes.cc
    loader/footprint.cc
    loader/initial_scores.cc
    loader/notes.cc
    loader/queries.cc
    loader/roles.cc
    loader/sampled_cells.cc
    loader/sets.cc
    loader/slice.cc
    loader/survey.cc
    loader/weights.cc
    memory/column.cc
    memory/memory_file.cc
    memory/memory_table.cc
    parquet/parquet_file.cc
    ranks/memory_budget.cc
    ranks/peers.cc
    ranks/reshard.cc
    search/file_names.cc
    search/find_files.cc
    search/find_objects.cc
    table/feature_windows.cc
    table/parts.cc
    table/side_files.cc
    table/sparse_reader.cc
    table/table.cc
    table/tasks.cc
    text/layout.cc
    text/libsvm.cc
    text/preview.cc
    text/records.cc
    text/row_parser.cc
    text/text_file.cc
  PUBLIC muster_comm absl::flat_hash_map
  PRIVATE FastFloat::fast_float muster_simd TBB::tbb ${CMAKE_DL_LIBS})

add_subdirectory(arrow/module)
add_dependencies(muster_data muster_arrow)
set_source_files_properties(arrow/load.cc PROPERTIES
  COMPILE_DEFINITIONS MUSTER_ARROW_MODULE="$<TARGET_FILE_NAME:muster_arrow>")

# Apart, because whoever links it loads Arrow on starting.
muster_library(muster_arrow_columns
  SOURCES memory/arrow_columns.cc
  PUBLIC muster_data
  PRIVATE Arrow::arrow_shared)
