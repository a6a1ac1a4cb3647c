muster_library(muster_tree
  SOURCES
    cpu/cpu_kernels.cc
    cpu/gradients.cc
    cpu/histogram_builder.cc
    cpu/large_buffer.cc
    cpu/parallel.cc
    cpu/row_partition.cc
    cpu/split_range.cc
    cpu/split_search.cc
    cpu/tile_histogram.cc
    cuda/cuda_kernels.cc
    exact_sum.cc
    feature_tiles.cc
    fixed_point.cc
    grower.cc
    grown_tree.cc
    histogram_layout.cc
    histogram_pool.cc
    metrics.cc
    params.cc
    split_tree.cc
    train.cc
    validation.cc
  PUBLIC muster_common
  PRIVATE TBB::tbb hwy::hwy hwy::hwy_contrib)

# None of these changes a result: they let the compiler vectorise comparisons and running sums.
set_source_files_properties(
  cpu/gradients.cc cpu/histogram_builder.cc cpu/row_partition.cc cpu/split_range.cc
  cpu/split_search.cc cpu/tile_histogram.cc
  PROPERTIES COMPILE_OPTIONS "-O3;-fno-trapping-math;-fopenmp-simd")

if(MUSTER_HAS_CUDA)
  target_sources(muster_tree PRIVATE cuda/cuda_gpu.cu)
  target_link_libraries(muster_tree PRIVATE CUDA::cudart_static)
else()
  target_sources(muster_tree PRIVATE cuda/no_gpu.cc)
endif()
