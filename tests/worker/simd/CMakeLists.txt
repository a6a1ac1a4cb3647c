muster_test(simd_test SOURCES sort_test.cc LIBRARIES muster_simd)
