muster_library(muster_params
  SOURCES params/choices.cc params/config.cc params/names.cc params/parse_params.cc sampling.cc
  PUBLIC muster_common)

muster_library(muster_tree
  SOURCES
    binned_tree.cc
    cpu/byte_tiles.cc
    cpu/category_search.cc
    cpu/cpu_kernels.cc
    cpu/cpu_scored_rows.cc
    cpu/gradients.cc
    cpu/histogram_builder.cc
    cpu/large_buffer.cc
    cpu/list_histogram.cc
    cpu/parallel.cc
    cpu/parallel_sum.cc
    cpu/residual_counter.cc
    cpu/row_partition.cc
    cpu/split_range.cc
    cpu/split_search.cc
    cpu/tile_histogram.cc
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
    eval/validation.cc
    fixed_point.cc
    grow/caution.cc
    grow/grower.cc
    grow/histogram_pool.cc
    grow/leaf_quantiles.cc
    grow/packed_exchange.cc
    grow/packed_histogram.cc
    grow/settled_tree.cc
    grow/split_tree.cc
    histogram_layout.cc
    label_summary.cc
    list_tiles.cc
    ranking.cc
    train.cc
  PUBLIC muster_common muster_params
  PRIVATE muster_comm TBB::tbb hwy::hwy hwy::hwy_contrib)

# None of these changes a result: they let the compiler vectorise comparisons and running sums.
if(NOT MUSTER_SANITIZE)
  set_source_files_properties(
    cpu/category_search.cc cpu/residual_counter.cc
    cpu/gradients.cc cpu/histogram_builder.cc cpu/list_histogram.cc cpu/row_partition.cc
    cpu/split_range.cc cpu/split_search.cc cpu/tile_histogram.cc grow/packed_histogram.cc
    PROPERTIES COMPILE_OPTIONS "-O3;-fno-trapping-math")
endif()
target_compile_options(muster_tree PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-fopenmp-simd>)

if(MUSTER_HAS_CUDA)
  target_sources(muster_tree PRIVATE cuda/cuda_gpu.cu cuda/weighted_sort.cu)
  target_link_libraries(muster_tree PRIVATE CUDA::cudart_static)
else()
  target_sources(muster_tree PRIVATE cuda/no_gpu.cc)
endif()
