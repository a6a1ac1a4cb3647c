#include "worker/tree/eval/exact_sum.h"

#include <cmath>
#include <limits>

#include "common/status.h"

namespace muster {

void ExactSum::Add(const ExactSum& other) {
  for (size_t i = 0; i < digits_.size(); ++i) digits_[i] += other.digits_[i];
}

void ExactSum::Carry(Digits& digits) {
  for (int i = 0; i + 1 < kDigits; ++i) {
    digits[i + 1] += digits[i] >> 32;
    digits[i] &= 0xffffffff;
  }
}

absl::StatusOr<double> ExactSum::Total(Communicator& ranks) const {
  Digits digits = digits_;
  Carry(digits);
  MUSTER_RETURN_IF_ERROR(ranks.AllReduce(digits.data(), digits.data(), digits.size(),
                                         DataType::kInt64, ReduceOp::kSum, nullptr));
  if (digits[kDigits] != 0) return std::numeric_limits<double>::quiet_NaN();
  Carry(digits);
  const bool negative = digits[kDigits - 1] < 0;
  if (negative) {
    for (int64_t& digit : digits) digit = -digit;
    Carry(digits);
  }
  double magnitude = 0;
  for (int i = 0; i < kDigits; ++i) {
    magnitude += std::ldexp(static_cast<double>(digits[i]), 32 * i - 1074);
  }
  return negative ? -magnitude : magnitude;
}

}  // namespace muster
