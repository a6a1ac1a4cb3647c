#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <type_traits>

#include "worker/tree/fixed_point.h"

namespace muster {

// A gradient times 2^32, plus a hessian. Adding these takes half the work and half the cache, and
// is exact while both sums fit 32 bits.
using PackedSum = int64_t;

[[gnu::always_inline]] inline GradientSum Unpack(PackedSum sum) {
  return {sum >> 32, sum & UINT32_MAX};
}
// For code that takes either form.
[[gnu::always_inline]] inline GradientSum Unpack(const GradientSum& sum) {
  return {sum.gradient, sum.hessian};
}

// A processor makes one store a cycle, and that is what limits the building of histograms.
[[gnu::always_inline]] inline void AddInOneStore(PackedSum value, PackedSum& to) { to += value; }
[[gnu::always_inline]] inline void AddInOneStore(GradientSum value, GradientSum& to) {
  using Vector [[gnu::vector_size(16), gnu::may_alias]] = int64_t;
  reinterpret_cast<Vector&>(to) += Vector{value.gradient, value.hessian};
}

// For a narrow scale.
[[gnu::always_inline]] inline PackedSum Pack(Derivatives row, const FixedPointScale& scale) {
  return (int64_t{QuantizeGradient<int32_t>(row.gradient, scale.gradient)} << 32) +
         QuantizeHessian<int32_t>(row.hessian, scale.hessian);
}

// Any sum of values is exact while their magnitudes add up to no more than kMostMagnitude.
inline constexpr int64_t kMostMagnitude = UINT32_MAX;
[[gnu::always_inline]] inline int64_t MagnitudeOf(PackedSum value) {
  return std::max(2 * std::abs(Unpack(value).gradient), Unpack(value).hessian);
}

// Sets `to` to `sum`, or adds `sum` to it, in any two forms.
template <typename From, typename To>
[[gnu::always_inline]] inline void Deposit(const From& sum, bool add, To& to) {
  if constexpr (std::is_same_v<To, GradientSum>) {
    // By member, which a loop can be vectorised on.
    to.gradient = (add ? to.gradient : 0) + Unpack(sum).gradient;
    to.hessian = (add ? to.hessian : 0) + Unpack(sum).hessian;
  } else if constexpr (std::is_same_v<From, GradientSum>) {
    to = (add ? to : 0) + (sum.gradient << 32) + sum.hessian;
  } else {
    to = (add ? to : 0) + sum;
  }
}

}  // namespace muster
