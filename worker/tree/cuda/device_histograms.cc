#include "worker/tree/cuda/device_histograms.h"

#include <algorithm>
#include <utility>

#include "worker/tree/list_tiles.h"

namespace muster {
namespace {

SearchedBins KindOf(const FeatureSlot& slot) {
  if (slot.is_categorical()) return SearchedBins::kCategories;
  return slot.num_bins > kByteBins ? SearchedBins::kOverByte : SearchedBins::kUpToByte;
}

}  // namespace

static_assert(2 * kMaxRoundWidth <= AddRowsKernel<DenseTiles>::kMaxJobs);

DeviceHistograms::DeviceHistograms(const KernelInputs& inputs, const DeviceRows& rows,
                                   const Derivatives* derivatives, GpuArrays& arrays,
                                   GpuQueue& queue)
    : inputs_(inputs),
      derivatives_(derivatives),
      queue_(queue),
      slots_(arrays.New<FeatureSlot>(inputs.features.size())),
      owned_(arrays.New<FeatureSlot>(inputs.layout.held().size())),
      by_kind_(arrays.New<int>(inputs.layout.held().size())),
      found_(arrays.New<SplitRecord>(inputs.layout.held().size() * 2 * inputs.max_round_width)) {
  PlaceDenseTiles(rows, arrays);
  PlaceListedTiles(arrays);
  if (std::ranges::any_of(inputs.features, [](const FeatureBins& bins) {
        return !bins.is_categorical() && bins.num_bins() > kByteBins;
      })) {
    running_rows_ = arrays.New<int64_t>(inputs.layout.capacity() * 2 * inputs.max_round_width);
  }
}

size_t DeviceHistograms::RoundBytes(const KernelInputs& inputs) {
  return 2 * inputs.max_round_width *
         (sizeof(HistogramJob) + sizeof(GradientSum) + sizeof(SearchJob) + sizeof(SiblingJobs));
}

void DeviceHistograms::PlaceDenseTiles(const DeviceRows& rows, GpuArrays& arrays) {
  std::vector<int> features;
  std::vector<const uint8_t*> columns;
  for (const int f : inputs_.layout.held()) {
    if (inputs_.features[f].storage != Storage::kBytes) continue;
    features.push_back(f);
    columns.push_back(rows.column(f).bytes);
  }
  if (features.empty()) return;
  const auto count = static_cast<int>(features.size());
  const uint32_t tiles = DivideUp(count, DenseTiles::kWidth);
  const uint32_t row_length = count <= RowBins::kFeatures ? 1 : 2 * tiles;
  auto* bins = arrays.New<RowBins>(size_t{rows.count()} * row_length);
  queue_.Launch(TransposeKernel{arrays.Place(columns), count, rows.count(), row_length, bins},
                DivideUp(rows.count(), TransposeKernel::kThreads) * row_length);
  queue_.Flush();
  dense_ = {tiles, bins, row_length, arrays.Place(features), count};
}

void DeviceHistograms::PlaceListedTiles(GpuArrays& arrays) {
  std::vector<ListedTiles::Tile> windows;
  std::vector<DefaultBinsKernel::Feature> features;
  for (const ListTile& tile : MakeListTiles(inputs_.layout.held(), inputs_.features, inputs_.rows,
                                            {.wanted_bins = SharedHistogram::kCells})) {
    std::vector<ListedTiles::Bin> bins;
    for (const ListTile::Feature& listed : tile.features) {
      features.push_back({listed.feature, listed.default_bin});
      for (int bin = 0; bin < inputs_.features[listed.feature].num_bins(); ++bin) {
        bins.push_back({listed.feature, bin});
      }
    }
    ListedTiles::Tile window{arrays.Place(tile.row_starts), arrays.Place(tile.entries),
                             arrays.Place(bins), 0};
    for (; window.first_entry < tile.bins; window.first_entry += SharedHistogram::kCells) {
      windows.push_back(window);
    }
  }
  listed_ = {static_cast<uint32_t>(windows.size()), arrays.Place(windows)};
  listed_features_ = {arrays.Place(features), features.size()};
}

void DeviceHistograms::StartTree(const FixedPointScale& scale) {
  scale_ = scale;
  const HistogramLayout& layout = inputs_.layout;
  if (std::exchange(layout_version_, layout.version()) == layout.version()) return;
  const std::span<const FeatureSlot> owned = layout.owned();
  std::vector<int> by_kind;
  for (int kind = 0; kind < kKinds; ++kind) {
    for (int i = 0; i < std::ssize(owned); ++i) {
      if (static_cast<int>(KindOf(owned[i])) == kind) by_kind.push_back(i);
    }
    kind_starts_[kind + 1] = static_cast<int>(by_kind.size());
  }
  queue_.Flush();
  Gpu& gpu = queue_.gpu();
  gpu.Copy(slots_, layout.slots().data(), layout.slots().size_bytes());
  gpu.Copy(owned_, owned.data(), owned.size_bytes());
  gpu.Copy(by_kind_, by_kind.data(), by_kind.size() * sizeof(int));
}

template <typename Tiles>
void DeviceHistograms::AddRows(const HistogramRound& round, const Tiles& tiles) {
  using Kernel = AddRowsKernel<Tiles>;
  if (tiles.count == 0) return;
  // One wave of blocks if that nearly fills the GPU, and otherwise enough for the last not to
  // matter.
  const uint32_t resident = queue_.gpu().multiprocessors() * Kernel::kResidentBlocks;
  const uint32_t shares = resident % tiles.count < resident / 8
                              ? resident / tiles.count
                              : DivideUp(8 * resident, tiles.count);
  queue_.Launch(Kernel{round, tiles}, shares * tiles.count);
}

void DeviceHistograms::Build(std::span<const HistogramJob> jobs, size_t owner_stride) {
  const auto count = static_cast<uint32_t>(jobs.size());
  const HistogramRound round{
      queue_.Send(jobs), static_cast<int>(count), {slots_, owner_stride}, derivatives_, scale_};
  const auto block_size = static_cast<uint32_t>(inputs_.layout.block_size());
  const uint32_t parts = DivideUp(block_size, ClearHistogramsKernel::kBlockEntries);
  queue_.Launch(ClearHistogramsKernel{round, block_size, parts},
                count * inputs_.layout.owners() * parts);
  AddRows(round, dense_);
  if (listed_.count == 0) return;
  AddRows(round, listed_);
  GradientSum* totals = queue_.Send(std::vector<GradientSum>(count));
  queue_.Launch(SumRowsKernel{round, totals},
                count * std::max(DivideUp(8 * queue_.gpu().multiprocessors(), count), 32U));
  queue_.Launch(DefaultBinsKernel{round, listed_features_.data(), totals},
                count * listed_features_.size());
}

template <typename Kernel>
void DeviceHistograms::SearchFeatures(const SearchRound& round,
                                      std::span<const SiblingJobs> pairs) {
  constexpr auto kKind = static_cast<int>(Kernel::kSearched);
  const int count = kind_starts_[kKind + 1] - kind_starts_[kKind];
  queue_.Launch(Kernel{round, pairs.data(), by_kind_ + kind_starts_[kKind], count, running_rows_,
                       inputs_.layout.block_size()},
                pairs.size() * count);
}

void DeviceHistograms::Search(std::span<const SearchJob> jobs, const LeafFormulas& formulas,
                              SplitChoice* best) {
  std::vector<SiblingJobs> pairs;
  for (int j = 0; j < std::ssize(jobs); ++j) {
    if (jobs[j].minus == nullptr) pairs.push_back({j, 0});
    ++pairs.back().count;
  }
  const SearchRound round{queue_.Send(jobs), owned_, kind_starts_[kKinds], formulas, found_};
  const std::span<const SiblingJobs> sent(queue_.Send(pairs), pairs.size());
  SearchFeatures<SearchKernel<SearchedBins::kUpToByte>>(round, sent);
  SearchFeatures<SearchKernel<SearchedBins::kOverByte>>(round, sent);
  SearchFeatures<SearchKernel<SearchedBins::kCategories>>(round, sent);
  queue_.Launch(ChooseFeatureKernel{round, best}, jobs.size());
}

}  // namespace muster
