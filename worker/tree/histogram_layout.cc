#include "worker/tree/histogram_layout.h"

#include <algorithm>
#include <iterator>

namespace muster {
namespace {

// Cuts `dealt` into `shares` runs of about equal cost, a feature's being its bins plus `overhead`.
// No run costs more than its even share and one feature.
std::vector<std::vector<int>> Deal(std::span<const int> dealt,
                                   std::span<const FeatureBins> features, int shares,
                                   int overhead) {
  int64_t total = 0;
  for (const int f : dealt) total += features[f].num_bins() + overhead;
  std::vector<std::vector<int>> runs(shares);
  int64_t before = 0;
  for (const int f : dealt) {
    const int cost = features[f].num_bins() + overhead;
    runs[(before + cost / 2) * shares / total].push_back(f);
    before += cost;
  }
  return runs;
}

}  // namespace

HistogramLayout::HistogramLayout(std::span<const FeatureBins> features,
                                 std::span<const int> monotone, const MeshPlace& place)
    : features_(features), monotone_(monotone), place_(place) {
  for (int f = 0; f < std::ssize(features); ++f) {
    if (features[f].num_bins() > 1) usable_.push_back(f);
  }
  // Building costs about the same for every feature; searching and sending cost by the bin.
  const auto blocks = Deal(usable_, features, place.feature_blocks, /*overhead=*/kByteBins);
  held_ = blocks[place.feature_block];
  for (const std::vector<int>& block : blocks) {
    size_t bins = 0;
    size_t widest = 0;
    for (const int f : block) {
      bins += features[f].num_bins();
      widest = std::max<size_t>(widest, features[f].num_bins());
    }
    capacity_ = std::max(capacity_, 1 + std::min(bins, bins / owners() + widest + 1));
  }
  ChooseFeatures({});
}

void HistogramLayout::ChooseFeatures(const Draw& draw) {
  std::vector<int> chosen;
  std::ranges::copy_if(held_, std::back_inserter(chosen), [&](int f) { return draw.Has(f); });
  slots_.assign(features_.size(), {});
  built_.clear();
  owned_.clear();
  used_.clear();
  ++version_;
  const auto shares = Deal(chosen, features_, owners(), /*overhead=*/0);
  for (int owner = 0; owner < owners(); ++owner) {
    int offset = 1;
    for (const int f : shares[owner]) {
      slots_[f] = {f,
                   features_[f].num_bins(),
                   static_cast<int>(features_[f].upper_bounds.size()),
                   monotone_.empty() ? 0 : monotone_[f],
                   owner,
                   offset};
      offset += slots_[f].num_bins;
      built_.push_back(slots_[f]);
      if (owner == place_.row_block) owned_.push_back(slots_[f]);
    }
    used_.push_back(offset);
  }
  block_size_ = std::ranges::max(used_);
}

}  // namespace muster
