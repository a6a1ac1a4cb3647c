// Functions that give the same bits on every processor and GPU, which libm's do not. They use only
// correctly rounded operations and no branch that stops a loop from being vectorised.
#pragma once

#include <bit>
#include <cstdint>

#include "common/host_device.h"

namespace muster {

// Adding this to a double below 2^51 in magnitude leaves the nearest integer in its low bits.
inline constexpr double kRoundingShift = 0x1.8p52;

// The nearest integer, for |x| < 2^51.
MUSTER_HOST_DEVICE int64_t RoundToInt(double x) {
  return std::bit_cast<int64_t>(x + kRoundingShift) - std::bit_cast<int64_t>(kRoundingShift);
}

// static_cast<double>(x), from operations that AVX2 has: each half becomes the low bits of a
// double.
MUSTER_HOST_DEVICE double ToDouble(int64_t x) {
  const auto bits = static_cast<uint64_t>(x);
  const double high = std::bit_cast<double>((bits >> 32) ^ 0x4530000080000000);
  const double low = std::bit_cast<double>((bits & 0xffffffff) | 0x4330000000000000);
  return (high - (0x1p84 + 0x1p63 + 0x1p52)) + low;
}

inline constexpr double kLn2High = 0x1.62e42feep-1;  // Short, so that multiples of it are exact.
inline constexpr double kLn2Low = 0x1.a39ef35793c76p-33;

MUSTER_HOST_DEVICE double Clamp(double x, double low, double high) {
  x = x < low ? low : x;
  return x > high ? high : x;
}

// e^x within 2 ulp, with x clamped to [-708, 708].
MUSTER_HOST_DEVICE double Exp(double x) {
  x = Clamp(x, -708, 708);
  // e^x = 2^k e^r, with |r| <= ln(2) / 2.
  const double shifted = x * 0x1.71547652b82fep0 + kRoundingShift;
  const double k = shifted - kRoundingShift;
  const double r = (x - k * kLn2High) - k * kLn2Low;
  // The Taylor series, in groups that do not wait for each other.
  const double r2 = r * r;
  const double r4 = r2 * r2;
  const double from2 = (1.0 / 2 + r * (1.0 / 6)) + r2 * (1.0 / 24 + r * (1.0 / 120));
  const double from6 = (1.0 / 720 + r * (1.0 / 5040)) + r2 * (1.0 / 40320 + r * (1.0 / 362880));
  const double from10 =
      (1.0 / 3628800 + r * (1.0 / 39916800)) + r2 * (1.0 / 479001600 + r * (1.0 / 6227020800));
  const double series = 1 + (r + r2 * (from2 + r4 * (from6 + r4 * from10)));
  return series * std::bit_cast<double>((std::bit_cast<uint64_t>(shifted) + 1023) << 52);
}

// ln(x) within 2 ulp, for a positive normal x.
MUSTER_HOST_DEVICE double Log(double x) {
  // x = 2^k m, with m in [sqrt(1/2), sqrt(2)).
  constexpr int64_t kSqrtHalfBits = 0x3fe6a09e667f3bcd;
  const auto bits = std::bit_cast<int64_t>(x);
  const int64_t exponent = (bits - kSqrtHalfBits) >> 52;
  const double f = std::bit_cast<double>(bits - (exponent << 52)) - 1;
  // ln(m) = 2 atanh(s) = f - s f + 2 s (s^2 / 3 + s^4 / 5 + ...).
  const double s = f / (2 + f);
  double tail = 0;
  for (int n = 23; n >= 3; n -= 2) tail = (tail + 2.0 / n) * (s * s);
  const auto k = static_cast<double>(static_cast<int>(exponent));
  return k * kLn2High + (f - (s * (f - tail) - k * kLn2Low));
}

MUSTER_HOST_DEVICE double Log2(double x) { return Log(x) / (kLn2High + kLn2Low); }

MUSTER_HOST_DEVICE double Logistic(double x) { return 1 / (1 + Exp(-x)); }

// An integer that sorts as the value does.
MUSTER_HOST_DEVICE uint64_t SortKey(double value) {
  const auto bits = std::bit_cast<uint64_t>(value + 0.0);
  return bits >> 63 != 0 ? ~bits : bits | uint64_t{1} << 63;
}

// The last index below `count` at which `holds`, given that it holds up to some point; else 0.
template <typename Predicate>
MUSTER_HOST_DEVICE uint32_t LastWhere(uint32_t count, Predicate holds) {
  uint32_t low = 0;
  for (uint32_t high = count; high - low > 1;) {
    const uint32_t middle = low + (high - low) / 2;
    (holds(middle) ? low : high) = middle;
  }
  return low;
}

}  // namespace muster
