// Element-wise reductions in host memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "worker/comm/communicator.h"
#include "worker/comm/host/float16.h"

namespace muster {

struct Reduction {
  DataType type;
  // kAverage sums.
  ReduceOp op;
  // What the result is divided by.
  int divisor = 1;
};

// Combines the inputs, of `bytes` each, from first to last. `out` may be one of them. The 16-bit
// types are combined as floats and rounded once; min and max pass over a NaN, as NCCL's do.
void ReduceInto(std::byte* out, std::span<const std::byte* const> inputs, size_t bytes,
                const Reduction& reduction);

// Calls `function` with a zero of the C++ type that `type` names.
template <typename Function>
void VisitType(DataType type, Function function) {
  switch (type) {
    // NOLINTBEGIN(bugprone-branch-clone): the types differ.
    case DataType::kInt8:
      return function(int8_t{});
    case DataType::kUint8:
      return function(uint8_t{});
    case DataType::kInt32:
      return function(int32_t{});
    case DataType::kUint32:
      return function(uint32_t{});
    case DataType::kInt64:
      return function(int64_t{});
    case DataType::kUint64:
      return function(uint64_t{});
    case DataType::kFloat16:
      return function(Float16{});
    case DataType::kBFloat16:
      return function(BFloat16{});
    case DataType::kFloat32:
      return function(float{});
    case DataType::kFloat64:
      return function(double{});
      // NOLINTEND(bugprone-branch-clone)
  }
}

}  // namespace muster
