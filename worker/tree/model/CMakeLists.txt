muster_library(muster_model
  SOURCES
    format_model.cc
    parse_model.cc
    predictor.cc
  PUBLIC muster_common
  PRIVATE TBB::tbb)
