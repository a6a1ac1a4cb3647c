#pragma once

// Compiles a function once for each level of vector instructions; the loader picks the best. This
// lets the compiler vectorise the scalar formulas that the CPU shares with the GPU.
#if defined(__x86_64__) && !defined(__SANITIZE_ADDRESS__)
#define MUSTER_VECTORIZED [[gnu::target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")]]
#else
#define MUSTER_VECTORIZED
#endif

// Before a loop whose iterations touch no memory that another one writes.
#ifdef __clang__
#define MUSTER_INDEPENDENT_ITERATIONS
#else
#define MUSTER_INDEPENDENT_ITERATIONS _Pragma("GCC ivdep")
#endif
