muster_library(muster_data
  SOURCES
    arrow_file.cc
    binner.cc
    binning.cc
    cell_reader.cc
    cells.cc
    classes.cc
    column_builder.cc
    columns.cc
    compressed_text.cc
    encoder.cc
    feature_plan.cc
    feature_reader.cc
    feature_windows.cc
    file_names.cc
    input_file.cc
    load.cc
    memory/arrow_columns.cc
    memory/column.cc
    memory/memory_file.cc
    memory/memory_table.cc
    memory_budget.cc
    notes.cc
    open_file.cc
    output_file.cc
    parquet_column.cc
    parquet_file.cc
    peers.cc
    queries.cc
    s3/download.cc
    s3/find.cc
    s3/store.cc
    sample.cc
    side_files.cc
    slice.cc
    sparse_reader.cc
    spool.cc
    table.cc
    text/layout.cc
    text/libsvm.cc
    text/preview.cc
    text/records.cc
    text/row_parser.cc
    text/text_file.cc
    times.cc
    typed_cells.cc
  PUBLIC muster_comm absl::flat_hash_map
  PRIVATE Arrow::arrow_shared Parquet::parquet_shared FastFloat::fast_float hwy::hwy_contrib
          TBB::tbb)

# The wheel's libparquet exports another version of OpenSSL. Unless the system's is searched first,
# its own calls land in that one, and crash.
if(MUSTER_WHEEL_LIBRARIES)
  target_link_options(muster_data INTERFACE
    LINKER:--push-state,--no-as-needed,${OPENSSL_CRYPTO_LIBRARY},--pop-state)
endif()
