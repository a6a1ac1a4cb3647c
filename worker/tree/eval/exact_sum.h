#pragma once

#include <array>
#include <cstdint>

#include <absl/status/statusor.h>

#include "worker/comm/communicator.h"

namespace muster {

// A sum of doubles without rounding, and so the same in any order and on any number of ranks. Takes
// up to 2^31 - 1 terms on each rank.
class ExactSum {
 public:
  void Add(double term);
  void Add(const ExactSum& other);

  // The sum over the ranks of a host communicator, within 1 ulp. NaN if a term was not finite.
  absl::StatusOr<double> Total(Communicator& ranks) const;

 private:
  // Digit i counts units of 2^(32 i - 1074), and has room above its 32 bits for carries.
  static constexpr int kDigits = 68;
  using Digits = std::array<int64_t, kDigits + 1>;  // Then the number of non-finite terms.

  static void Carry(Digits& digits);

  Digits digits_{};
};

}  // namespace muster
