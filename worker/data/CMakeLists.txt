muster_library(muster_data
  SOURCES
    bins/binner.cc
    bins/binning.cc
    bins/column_builder.cc
    bins/feature_plan.cc
    bins/sample.cc
    cells/cell_reader.cc
    cells/cells.cc
    cells/encoder.cc
    cells/times.cc
    cells/typed_cells.cc
    classes.cc
    columns.cc
    feature_reader.cc
    feature_windows.cc
    files/arrow_file.cc
    files/compressed_text.cc
    files/file_names.cc
    files/input_file.cc
    files/output_file.cc
    files/spool.cc
    load.cc
    memory/arrow_columns.cc
    memory/column.cc
    memory/memory_file.cc
    memory/memory_table.cc
    memory_budget.cc
    notes.cc
    open_file.cc
    parquet/parquet_column.cc
    parquet/parquet_file.cc
    peers.cc
    queries.cc
    s3/download.cc
    s3/find.cc
    s3/store.cc
    side_files.cc
    slice.cc
    sparse_reader.cc
    table.cc
    text/layout.cc
    text/libsvm.cc
    text/preview.cc
    text/records.cc
    text/row_parser.cc
    text/text_file.cc
  PUBLIC muster_comm absl::flat_hash_map
  PRIVATE Arrow::arrow_shared Parquet::parquet_shared FastFloat::fast_float muster_simd
          TBB::tbb)

# The wheel's libparquet exports another version of OpenSSL. Unless the system's is searched first,
# its own calls land in that one, and crash.
if(MUSTER_WHEEL_LIBRARIES)
  target_link_options(muster_data INTERFACE
    LINKER:--push-state,--no-as-needed,${OPENSSL_CRYPTO_LIBRARY},--pop-state)
endif()
