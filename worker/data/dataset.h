// What the learner trains on: one worker's rows, with every value replaced by its bin.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace muster {

inline constexpr int kMaxBins = 256;

// As in LightGBM, values no larger than this in magnitude count as zero.
inline constexpr double kZeroBound = 1e-35F;

// How one feature's values map to bins. The same on every rank.
struct FeatureBins {
  // A value is in the first bin whose bound it does not exceed. The last bound is infinity.
  std::vector<double> upper_bounds;
  // Missing values have a bin of their own after the others. Without one they count as zero.
  bool has_missing_bin = false;
  double min_value = 0;
  double max_value = 0;

  // 1 for a feature that cannot be split.
  int num_bins() const { return static_cast<int>(upper_bounds.size()) + (has_missing_bin ? 1 : 0); }
};

// Consecutive rows of a table. May be empty.
struct Shard {
  int64_t first_row = 0;  // In the whole table, counting from 0 in file order.
  int64_t num_rows = 0;   // Below 2^31.
  int64_t table_rows = 0;
  std::vector<uint8_t> bins;    // Column after column.
  std::vector<double> labels;   // Finite; for a classifier, the index of the class.
  std::vector<double> weights;  // Finite and not negative. Empty when the table has none.

  std::span<const uint8_t> column(int feature) const {
    return std::span(bins).subspan(feature * num_rows, num_rows);
  }
};

// The training table's columns and their roles. Models keep it, to read the files they predict on.
struct TableSchema {
  bool has_names = false;                 // False for text files without a header.
  std::vector<std::string> column_names;  // One per column; "Column_N" without a header.
  std::vector<int> feature_columns;       // Feature i is column feature_columns[i].
  int label_column = -1;
  std::vector<std::string> class_names;  // In class order. Empty for a numeric label.
};

struct Dataset {
  TableSchema schema;
  std::vector<FeatureBins> features;
  Shard train;               // This rank's row block.
  std::vector<Shard> valid;  // This rank's part of each validation set; no two ranks overlap.
};

}  // namespace muster
