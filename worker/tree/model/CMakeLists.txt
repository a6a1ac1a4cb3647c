muster_library(muster_model
  SOURCES
    explainer.cc
    format_model.cc
    importance.cc
    objective_text.cc
    packed_forest.cc
    pandas_categories.cc
    parse_model.cc
    parse_trees.cc
    predictor.cc
    quadrature.cc
    sections.cc
  PUBLIC muster_common
  PRIVATE nlohmann_json::nlohmann_json TBB::tbb)

set_source_files_properties(explainer.cc packed_forest.cc PROPERTIES
  COMPILE_OPTIONS "-O3;-fno-trapping-math;-fopenmp-simd")
