#include "worker/simd/sort.h"

#include <algorithm>
#include <functional>
#include <limits>
#include <random>
#include <utility>
#include <vector>

#include <gtest/gtest.h>

namespace muster {
namespace {

// `make` turns random bits into a key, and `order` gives what to compare.
void ExpectSorted(const auto& make, const auto& order) {
  std::mt19937_64 random(1);
  for (const size_t size : {0, 1, 2, 7, 64, 129, 1000, 20000}) {
    for (const uint64_t mask : {uint64_t{0}, uint64_t{7}, ~uint64_t{0}}) {
      std::vector<decltype(make(0))> keys(size);
      std::ranges::generate(keys, [&] { return make(random() & mask); });
      auto expected = keys;
      std::ranges::sort(expected, {}, order);
      VectorSort(keys);
      EXPECT_TRUE(std::ranges::equal(keys, expected, {}, order, order)) << size << " " << mask;
    }
  }
}

TEST(VectorSortTest, SortsDoubles) {
  const auto make = [](uint64_t bits) {
    return bits == 1 ? -std::numeric_limits<double>::infinity() : static_cast<int64_t>(bits) / 3.0;
  };
  ExpectSorted(make, std::identity());
}

TEST(VectorSortTest, SortsWholeNumbers) {
  ExpectSorted([](uint64_t bits) { return bits; }, std::identity());
}

TEST(VectorSortTest, SortsWideKeysByTheHighWordFirst) {
  ExpectSorted([](uint64_t bits) { return WideKey{.lo = bits, .hi = bits % 5}; },
               [](const WideKey& key) { return std::pair(key.hi, key.lo); });
}

}  // namespace
}  // namespace muster
