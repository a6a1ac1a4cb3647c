#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "worker/tree/cpu/gradients.h"
#include "worker/tree/fixed_point.h"
#include "worker/tree/list_tiles.h"

namespace muster {

// One thread's histograms for the features of one ListTile.
class ListHistogram {
 public:
  void Add(const ListTile& tile, RowValues values, std::span<const uint32_t> rows);
  // Writes a feature's running totals over its bins to `out`, or adds them there.
  void Read(const ListTile::Feature& feature, bool add, std::span<GradientSum> out) const;
  void Clear(const ListTile& tile);

 private:
  std::vector<GradientSum> bins_;
  GradientSum total_{};
};

}  // namespace muster
