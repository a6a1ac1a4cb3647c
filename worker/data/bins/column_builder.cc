#include "worker/data/bins/column_builder.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "worker/data/bins/large_vector.h"
#include "worker/simd/sort.h"

namespace muster {
namespace {

void SortByRow(BinColumn& column) {
  std::vector<uint64_t> pairs(column.rows.size());
  for (size_t i = 0; i < pairs.size(); ++i) {
    pairs[i] = uint64_t{column.rows[i]} << 16 | column.words[i];
  }
  VectorSort(pairs);
  for (size_t i = 0; i < pairs.size(); ++i) {
    column.rows[i] = pairs[i] >> 16;
    column.words[i] = static_cast<uint16_t>(pairs[i]);
  }
}

}  // namespace

ColumnBuilder::ColumnBuilder(const FeatureBins& bins, int64_t num_rows,
                             std::optional<double> absent_value)
    : bins_(bins), storage_(bins.storage) {
  if (!absent_value || bins.is_categorical()) binner_ = std::make_unique<Binner>(bins, num_rows);
  const int absent_bin = absent_value ? BinOf(*absent_value) : bins.default_bin;
  // Then the rows to keep include the absent ones, and nearly all rows have an entry.
  if (storage_ == Storage::kSparse && absent_bin != bins.default_bin) storage_ = Storage::kWords;
  if (storage_ == Storage::kBytes) column_.bytes = LargeVector<uint8_t>(num_rows, absent_bin);
  if (storage_ == Storage::kWords) column_.words = LargeVector<uint16_t>(num_rows, absent_bin);
}

void ColumnBuilder::AddEntries(std::span<const uint32_t> rows, std::span<const double> values) {
  if (bins_.num_bins() == 1) return;
  std::vector<uint16_t> bins(values.size());
  if (!binner_) binner_ = std::make_unique<Binner>(bins_, values.size());
  binner_->Bin(values, bins.data());
  if (storage_ == Storage::kSparse) {
    const size_t size =
        column_.rows.size() + bins.size() - std::ranges::count(bins, bins_.default_bin);
    column_.rows.reserve(size);
    column_.words.reserve(size);
  }
  for (size_t i = 0; i < rows.size(); ++i) AddBin(rows[i], bins[i]);
}

void ColumnBuilder::AddRun(int64_t first_row, std::span<const double> values) {
  if (storage_ == Storage::kBytes) return binner_->Bin(values, column_.bytes.data() + first_row);
  if (storage_ == Storage::kWords) return binner_->Bin(values, column_.words.data() + first_row);
  std::vector<uint16_t> bins(values.size());
  binner_->Bin(values, bins.data());
  const std::lock_guard lock(mutex_);
  for (const uint16_t bin : bins) AddIfNotDefault(first_row++, bin, column_);
}

BinColumn ColumnBuilder::Finish() && {
  if (storage_ != bins_.storage) {
    const BinColumn dense = std::exchange(column_, {});
    for (size_t row = 0; row < dense.words.size(); ++row) {
      AddIfNotDefault(row, dense.words[row], column_);
    }
  }
  if (!std::ranges::is_sorted(column_.rows)) SortByRow(column_);
  column_.rows.shrink_to_fit();
  column_.words.shrink_to_fit();
  return std::move(column_);
}

}  // namespace muster
