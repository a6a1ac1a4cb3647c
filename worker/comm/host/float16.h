// The two 16-bit floating-point types. Conversions from float round to nearest, ties to even.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

namespace muster {

// IEEE 754 binary16.
class Float16 {
 public:
  Float16() = default;

  explicit Float16(float value) {
    const auto word = std::bit_cast<uint32_t>(value);
    const uint32_t magnitude = word & 0x7fffffff;
    // Adding 0.5 leaves the value, in units of the least subnormal, in the low bits.
    const uint32_t subnormal = std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) + 0.5F);
    const uint32_t normal = (magnitude - kRebias + 0xfff + (magnitude >> 13 & 1)) >> 13;
    const uint32_t finite = magnitude < kRebias + (1 << 23) ? subnormal & 0x7ff : normal;
    bits_ = (word >> 16 & 0x8000) | (magnitude > 0x7f800000 ? 0x7e00 : std::min(finite, kInfinity));
  }

  explicit operator float() const {
    const uint32_t magnitude = bits_ & 0x7fff;
    const auto subnormal = std::bit_cast<uint32_t>(static_cast<float>(magnitude) * 0x1p-24F);
    const uint32_t normal = (magnitude << 13) + (magnitude < kInfinity ? kRebias : 2 * kRebias);
    const uint32_t sign = (bits_ & 0x8000U) << 16;
    return std::bit_cast<float>(sign | (magnitude < 0x400 ? subnormal : normal));
  }

 private:
  static constexpr uint32_t kInfinity = 0x7c00;
  // The difference of the two types' exponent biases, where a float keeps its exponent.
  static constexpr uint32_t kRebias = (127 - 15) << 23;

  uint16_t bits_;
};

// The upper half of a float.
class BFloat16 {
 public:
  BFloat16() = default;

  explicit BFloat16(float value) {
    const auto word = std::bit_cast<uint32_t>(value);
    const bool is_nan = (word & 0x7fffffff) > 0x7f800000;
    bits_ = is_nan ? 0x7fc0 : (word + 0x7fff + (word >> 16 & 1)) >> 16;
  }

  explicit operator float() const { return std::bit_cast<float>(uint32_t{bits_} << 16); }

 private:
  uint16_t bits_;
};

}  // namespace muster
