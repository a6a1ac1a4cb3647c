// Highway from its headers alone: on Debian 12, loading its library adds 3 ms to every start.
// Include this before <hwy/foreach_target.h>, which compiles a file once for each target.
#pragma once

#if defined(__x86_64__)

// Leaves AVX-512, AVX2 and the baseline. Newer targets have lower bits.
#define HWY_DISABLED_TARGETS ((HWY_AVX3 - 1) | HWY_SSE4 | HWY_SSSE3)
#define HWY_COMPILE_ALL_ATTAINABLE

namespace muster {

inline bool HasAvx2() {
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") &&
         __builtin_cpu_supports("fma");
}

inline bool HasAvx512() {
  return __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") &&
         __builtin_cpu_supports("avx512bw");
}

}  // namespace muster

// In place of HWY_DYNAMIC_DISPATCH.
#define MUSTER_DISPATCH(function) \
  (HasAvx512() ? &N_AVX3::function : HasAvx2() ? &N_AVX2::function : &HWY_STATIC_DISPATCH(function))

#else

#define HWY_COMPILE_ONLY_STATIC
#define MUSTER_DISPATCH(function) HWY_STATIC_DISPATCH(function)

#endif
