#pragma once

// For a function that both the host and a GPU run.
#ifdef __CUDACC__
#define MUSTER_HOST_DEVICE __host__ __device__ __forceinline__
#else
#define MUSTER_HOST_DEVICE [[gnu::always_inline]] inline
#endif
