#include "worker/comm/host/reduction.h"

#include <algorithm>
#include <type_traits>

namespace muster {
namespace {

// The type that elements are combined in.
template <typename T>
using Accumulator = std::conditional_t<std::is_class_v<T>, float, T>;

// Unsigned arithmetic wraps round where signed arithmetic is undefined.
template <typename T>
auto Wrapping(T value) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<std::make_unsigned_t<T>>(value);
  } else {
    return value;
  }
}

constexpr auto kSum = []<typename T>(T a, T b) -> T { return Wrapping(a) + Wrapping(b); };
constexpr auto kProduct = []<typename T>(T a, T b) -> T { return Wrapping(a) * Wrapping(b); };
constexpr auto kMin = []<typename T>(T a, T b) { return ((b < a) | (a != a)) ? b : a; };
constexpr auto kMax = []<typename T>(T a, T b) { return ((b > a) | (a != a)) ? b : a; };

// `out` may equal `a` or `b`, but does not overlap them otherwise.
template <typename Out, typename A, typename T, typename Op>
void CombineTwo(Out* out, const A* a, const T* b, size_t count, Op op) {
  using Wide = Accumulator<T>;
#pragma omp simd
  for (size_t i = 0; i < count; ++i) {
    out[i] = static_cast<Out>(op(static_cast<Wide>(a[i]), static_cast<Wide>(b[i])));
  }
}

template <typename T>
void Divide(T* values, size_t count, int divisor) {
  using Quotient = decltype(T{} / divisor);
  for (size_t i = 0; i < count; ++i) values[i] = values[i] / static_cast<Quotient>(divisor);
}

template <typename T, typename Op>
void Combine(T* out, std::span<const std::byte* const> inputs, size_t count, Op op, int divisor) {
  using Wide = Accumulator<T>;
  const auto input = [&](size_t i) { return reinterpret_cast<const T*>(inputs[i]); };
  if (inputs.size() == 2 && divisor == 1) return CombineTwo(out, input(0), input(1), count, op);
  // A block at a time, so that partial results stay in the cache and never overwrite an input.
  constexpr size_t kBlock = 4096 / sizeof(Wide);
  Wide partial[kBlock];
  for (size_t begin = 0; begin < count; begin += kBlock) {
    const size_t length = std::min(kBlock, count - begin);
    std::transform(input(0) + begin, input(0) + begin + length, partial,
                   [](T value) { return static_cast<Wide>(value); });
    for (size_t i = 1; i < inputs.size(); ++i) {
      CombineTwo(partial, partial, input(i) + begin, length, op);
    }
    if (divisor != 1) Divide(partial, length, divisor);
    std::transform(partial, partial + length, out + begin,
                   [](Wide value) { return static_cast<T>(value); });
  }
}

}  // namespace

void ReduceInto(std::byte* out, std::span<const std::byte* const> inputs, size_t bytes,
                const Reduction& reduction) {
  VisitType(reduction.type, [&]<typename T>(T) {
    const auto combine = [&](auto op) {
      Combine(reinterpret_cast<T*>(out), inputs, bytes / sizeof(T), op, reduction.divisor);
    };
    switch (reduction.op) {
      case ReduceOp::kSum:
      case ReduceOp::kAverage:
        return combine(kSum);
      case ReduceOp::kProduct:
        return combine(kProduct);
      case ReduceOp::kMin:
        return combine(kMin);
      case ReduceOp::kMax:
        return combine(kMax);
    }
  });
}

}  // namespace muster
