// One feature's values to its bins in a shard.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>

#include "worker/data/bins/binner.h"
#include "worker/data/dataset.h"

namespace muster {

// `bins` must outlive it.
class ColumnBuilder {
 public:
  // A sparse table has an absent value, and adds entries. Another adds every row, in runs.
  ColumnBuilder(const FeatureBins& bins, int64_t num_rows, std::optional<double> absent_value);

  // Runs may come in any order, and from several threads at once.
  void AddRun(int64_t first_row, std::span<const double> values);

  // Rows must ascend.
  void AddEntry(uint32_t row, double value) { AddBin(row, BinOf(value)); }
  void AddEntries(std::span<const uint32_t> rows, std::span<const double> values);

  BinColumn Finish() &&;

 private:
  int BinOf(double value) const {
    if (!binner_) return BinOfNumber(bins_, value);
    uint16_t bin = 0;
    binner_->Bin({&value, 1}, &bin);
    return bin;
  }

  void AddBin(uint32_t row, int bin) {
    if (storage_ == Storage::kBytes) {
      column_.bytes[row] = bin;
    } else if (storage_ == Storage::kWords) {
      column_.words[row] = bin;
    } else {
      AddIfNotDefault(row, bin, column_);
    }
  }

  void AddIfNotDefault(uint32_t row, int bin, BinColumn& column) const {
    if (bin == bins_.default_bin) return;
    column.rows.push_back(row);
    column.words.push_back(bin);
  }

  const FeatureBins& bins_;
  std::unique_ptr<Binner> binner_;
  Storage storage_;  // Until Finish.
  std::mutex mutex_;
  BinColumn column_;
};

}  // namespace muster
