#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include <absl/status/statusor.h>

#include "worker/comm/communicator.h"
#include "worker/tree/portable_math.h"

namespace muster {

// A sum of doubles without rounding, and so the same in any order and on any number of ranks. Takes
// up to 2^31 - 1 terms on each rank.
class ExactSum {
 public:
  // Word i counts units of 2^(32 i - 1074), and has room above its 32 bits for carries. The last
  // counts the terms that are not finite.
  static constexpr int kWords = 69;

  // Calls add(word, value) for what a term adds to the words.
  template <typename AddToWord>
  MUSTER_HOST_DEVICE static void Spread(double term, AddToWord add) {
    const auto bits = std::bit_cast<uint64_t>(term);
    const int exponent = static_cast<int>(bits >> 52) & 0x7ff;
    if (exponent == 0x7ff) return add(kDigits, 1);
    const uint64_t mantissa = (bits & ((uint64_t{1} << 52) - 1)) | (uint64_t{exponent != 0} << 52);
    const int position = exponent > 0 ? exponent - 1 : 0;
    const __uint128_t shifted = __uint128_t{mantissa} << (position % 32);
    const int64_t sign = term < 0 ? -1 : 1;
    for (int i = 0; i < 3; ++i) {
      add(position / 32 + i, sign * static_cast<uint32_t>(shifted >> (32 * i)));
    }
  }
  MUSTER_HOST_DEVICE int64_t& word(int i) { return digits_[i]; }

  void Add(double term) {
    Spread(term, [&](int i, int64_t value) { digits_[i] += value; });
  }
  void Add(const ExactSum& other);

  // The sum over the ranks of a host communicator, within 1 ulp. NaN if a term was not finite.
  absl::StatusOr<double> Total(Communicator& ranks) const;

 private:
  static constexpr int kDigits = kWords - 1;
  using Digits = std::array<int64_t, kWords>;

  static void Carry(Digits& digits);

  Digits digits_{};
};

}  // namespace muster
