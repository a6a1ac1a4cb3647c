#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "worker/tree/cpu/rows/gradients.h"
#include "worker/tree/list_tiles.h"

namespace muster {

// One thread's histograms for the features of one ListTile. Sum is GradientSum, or PackedSum for a
// node whose block is packed.
template <typename Sum>
class ListHistogram {
 public:
  void Add(const ListTile& tile, RowValues values, std::span<const uint32_t> rows);
  // Writes a feature's running totals over its bins to `out`, or adds them there.
  void Read(const ListTile::Feature& feature, bool add, std::span<Sum> out) const {
    if (out.empty()) return;
    // The default bin may be empty here. Before it totals run from zero, and from it back from the
    // end.
    const Sum* bins = &bins_[feature.first_bin];
    Sum running{};
    for (int b = 0; b < feature.default_bin; ++b) {
      running = running + bins[b];
      Deposit(running, add, out[b]);
    }
    running = total_;
    for (auto b = static_cast<int>(out.size()) - 1; b >= feature.default_bin; --b) {
      Deposit(running, add, out[b]);
      running = running - bins[b];
    }
  }
  void Clear(const ListTile& tile);

 private:
  std::vector<Sum> bins_;
  Sum total_{};
};

}  // namespace muster
