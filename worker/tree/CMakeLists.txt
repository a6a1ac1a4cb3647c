muster_library(muster_params
  SOURCES params/choices.cc params/config.cc params/names.cc params/parse_params.cc sampling.cc
  PUBLIC muster_common)

muster_library(muster_tree
  SOURCES
    binned_tree.cc
    cpu/cpu_kernels.cc
    cpu/cpu_scored_rows.cc
    cpu/histograms/byte_tiles.cc
    cpu/histograms/histogram_builder.cc
    cpu/histograms/list_histogram.cc
    cpu/histograms/root_from_changes.cc
    cpu/histograms/roots_of_classes.cc
    cpu/histograms/running_totals.cc
    cpu/histograms/tile_histogram.cc
    cpu/large_buffer.cc
    cpu/rows/gradients.cc
    cpu/rows/residual_counter.cc
    cpu/rows/row_partition.cc
    cpu/rows/split_range.cc
    cpu/search/category_search.cc
    cpu/search/score_bounds.cc
    cpu/search/split_search.cc
    cuda/cuda_kernels.cc
    cuda/cuda_scored_rows.cc
    cuda/device_histograms.cc
    cuda/device_partition.cc
    cuda/device_rows.cc
    cuda/gpu_arrays.cc
    cuda/gpu_queue.cc
    eval/early_stopping.cc
    eval/evaluated_set.cc
    eval/exact_sum.cc
    eval/parallel_sum.cc
    eval/validation.cc
    fixed_point.cc
    grow/caution.cc
    grow/grower.cc
    grow/growth_plan.cc
    grow/histogram_pool.cc
    grow/leaf_quantiles.cc
    grow/packed_exchange.cc
    grow/packed_histogram.cc
    grow/settled_tree.cc
    grow/split_tree.cc
    histogram_layout.cc
    label_summary.cc
    list_tiles.cc
    parallel.cc
    ranking.cc
    train.cc
  PUBLIC muster_common muster_params
  PRIVATE muster_comm muster_simd TBB::tbb)

# None of these changes a result: they let the compiler vectorise comparisons and running sums.
if(NOT MUSTER_SANITIZE AND NOT MUSTER_FUZZ)
  get_target_property(hot_sources muster_tree SOURCES)
  list(FILTER hot_sources INCLUDE REGEX "^cpu/.*/|packed_histogram")
  set_source_files_properties(${hot_sources} PROPERTIES COMPILE_OPTIONS "-O3;-fno-trapping-math")
  # Or GCC copies Highway's tables to the stack at each use.
  set_property(SOURCE cpu/rows/split_range.cc APPEND PROPERTY COMPILE_OPTIONS -fmerge-all-constants)
endif()
target_compile_options(muster_tree PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-fopenmp-simd>)

if(MUSTER_HAS_CUDA)
  target_sources(muster_tree PRIVATE cuda/cuda_gpu.cu cuda/weighted_sort.cu)
  target_link_libraries(muster_tree PRIVATE CUDA::cudart_static)
else()
  target_sources(muster_tree PRIVATE cuda/no_gpu.cc)
endif()
