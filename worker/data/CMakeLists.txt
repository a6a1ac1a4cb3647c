muster_library(muster_data
  SOURCES
    binner.cc
    binning.cc
    cells.cc
    classes.cc
    columns.cc
    feature_reader.cc
    input_file.cc
    load.cc
    open_file.cc
    parquet_file.cc
    peers.cc
    sample.cc
    table.cc
    text/layout.cc
    text/preview.cc
    text/records.cc
    text/row_parser.cc
    text/text_file.cc
    weight_files.cc
  PUBLIC muster_comm
  PRIVATE Arrow::arrow_shared Parquet::parquet_shared FastFloat::fast_float hwy::hwy_contrib
          TBB::tbb)
