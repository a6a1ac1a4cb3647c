// A block's histogram in shared memory, and its way into a node's in global memory.
#pragma once

#include <cstdint>

#include "worker/tree/cuda/kernels/block.h"
#include "worker/tree/fixed_point.h"

namespace muster {

// Two words for each cell. 64 KiB fit every card since sm_80.
struct SharedHistogram {
  static constexpr int kCells = 8192;
  static constexpr int kBanks = 32;

  uint32_t first[kCells];
  uint32_t gap[kBanks / 2];  // Puts a cell's words in different banks.
  uint32_t second[kCells];
};

// The two ways to add rows to cells. In both, `target(cell)` is where the cell belongs in global
// memory, or null for one that is not wanted, and Drain(i) for each i below kDrainSteps moves
// everything there and leaves zeros. `order` maps 0 to kCells - 1 to the cells.

// On a narrow scale the words are the gradient and the hessian. When one wraps round, as about one
// addition in 2^15 makes it, global memory gets what it lost.
template <typename Target>
struct NarrowAdder {
  static constexpr int kDrainSteps = 2 * SharedHistogram::kCells;
  struct Value {
    uint32_t gradient;
    uint32_t hessian;
  };

  SharedHistogram& words;
  const FixedPointScale& scale;
  Target target;

  MUSTER_HOST_DEVICE Value ValueOf(Derivatives row) const {
    return {static_cast<uint32_t>(QuantizeGradient<int32_t>(row.gradient, scale.gradient)),
            static_cast<uint32_t>(QuantizeHessian<int32_t>(row.hessian, scale.hessian))};
  }

  // Has one branch for all the cells, so that their atomics overlap.
  template <int kCount, typename CellAt>
  MUSTER_HOST_DEVICE void Add(CellAt cell_at, Value value) const {
    static_assert(2 * kCount <= 32);
    uint32_t wraps = 0;  // A bit for each addition, the last one lowest.
    MUSTER_UNROLL
    for (int i = 0; i < kCount; ++i) {
      const int cell = cell_at(i);
      wraps = wraps << 1 | Wraps(AtomicAdd(words.first[cell], value.gradient), value.gradient);
      wraps = wraps << 1 | Wraps(AtomicAdd(words.second[cell], value.hessian), value.hessian);
    }
    for (int i = kCount - 1; wraps != 0; wraps >>= 2, --i) {
      if (wraps % 4 == 0) continue;
      constexpr int64_t kTurn = int64_t{1} << 32;
      const int64_t gradient_turn = static_cast<int32_t>(value.gradient) < 0 ? -kTurn : kTurn;
      if (GradientSum* sum = target(cell_at(i))) {
        AtomicAdd(*sum, {(wraps & 2) != 0 ? gradient_turn : 0, (wraps & 1) != 0 ? kTurn : 0});
      }
    }
  }

  template <typename Order>
  MUSTER_HOST_DEVICE void Drain(int step, Order order) const {
    const int cell = order(step / 2);
    uint32_t& word = step % 2 == 0 ? words.first[cell] : words.second[cell];
    const auto value = static_cast<int32_t>(word);
    if (value == 0) return;
    word = 0;
    if (GradientSum* sum = target(cell)) {
      AtomicAdd(step % 2 == 0 ? sum->gradient : sum->hessian, value);
    }
  }

  // 1 if the signed sum overflows.
  MUSTER_HOST_DEVICE static uint32_t Wraps(uint32_t a, uint32_t b) {
    return ((a ^ (a + b)) & (b ^ (a + b))) >> 31;
  }
};

// On a wide scale they are the halves of one sum, so gradients and hessians take a pass each.
template <typename Target>
struct WideAdder {
  static constexpr int kDrainSteps = SharedHistogram::kCells;
  using Value = int64_t;

  SharedHistogram& words;
  const FixedPointScale& scale;
  Target target;
  bool hessians;

  MUSTER_HOST_DEVICE Value ValueOf(Derivatives row) const {
    const GradientSum both = Quantize(row, scale);
    return hessians ? both.hessian : both.gradient;
  }

  template <int kCount, typename CellAt>
  MUSTER_HOST_DEVICE void Add(CellAt cell_at, Value value) const {
    MUSTER_UNROLL
    for (int i = 0; i < kCount; ++i) {
      const int cell = cell_at(i);
      AtomicAdd(words.first[cell], words.second[cell], value);
    }
  }

  template <typename Order>
  MUSTER_HOST_DEVICE void Drain(int step, Order order) const {
    const int cell = order(step);
    const int64_t value = JoinWords(words.first[cell], words.second[cell]);
    if (value == 0) return;
    words.first[cell] = words.second[cell] = 0;
    if (GradientSum* sum = target(cell)) AtomicAdd(hessians ? sum->hessian : sum->gradient, value);
  }
};

}  // namespace muster
