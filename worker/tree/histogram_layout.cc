#include "worker/tree/histogram_layout.h"

#include <algorithm>

namespace muster {
namespace {

// Cuts `slots` into `shares` runs of about equal cost, a feature's being its bins plus `overhead`.
std::vector<std::vector<FeatureSlot>> Deal(std::span<const FeatureSlot> slots, int shares,
                                           int overhead) {
  int64_t total = 0;
  for (const FeatureSlot& slot : slots) total += slot.num_bins + overhead;
  std::vector<std::vector<FeatureSlot>> dealt(shares);
  int64_t before = 0;
  for (const FeatureSlot& slot : slots) {
    const int cost = slot.num_bins + overhead;
    dealt[(before + cost / 2) * shares / total].push_back(slot);
    before += cost;
  }
  return dealt;
}

}  // namespace

HistogramLayout::HistogramLayout(std::span<const FeatureBins> features, const MeshPlace& place)
    : owners_(place.row_blocks) {
  std::vector<FeatureSlot> usable;
  for (int f = 0; f < std::ssize(features); ++f) {
    if (features[f].num_bins() < 2) continue;
    usable.push_back(
        {f, static_cast<int>(features[f].upper_bounds.size()), features[f].num_bins()});
  }
  // Building costs the same for every feature; searching and sending cost by the bin.
  const auto feature_blocks = Deal(usable, place.feature_blocks, /*overhead=*/kByteBins);
  for (int block = 0; block < place.feature_blocks; ++block) {
    auto shares = Deal(feature_blocks[block], owners_, /*overhead=*/0);
    for (int owner = 0; owner < owners_; ++owner) {
      int offset = 1;
      for (FeatureSlot& slot : shares[owner]) {
        slot.owner = owner;
        slot.offset = offset;
        offset += slot.num_bins;
      }
      block_size_ = std::max<size_t>(block_size_, offset);
      if (block != place.feature_block) continue;
      built_.insert(built_.end(), shares[owner].begin(), shares[owner].end());
      if (owner == place.row_block) owned_ = shares[owner];
    }
  }
}

}  // namespace muster
