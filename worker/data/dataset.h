// What the learner trains on: one worker's rows, with every value replaced by its bin.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace muster {

inline constexpr int kMaxBins = 65535;  // Of one feature.
inline constexpr int kByteBins = 256;

// As in LightGBM, values no larger than this in magnitude count as zero.
inline constexpr double kZeroBound = 1e-35F;

// How a feature's bins are kept. It has no effect on the model.
enum class Storage {
  kBytes,   // One per row. For up to kByteBins bins.
  kWords,   // One per row.
  kSparse,  // Only those of the rows that are not in the default bin.
};

// How one feature's values map to bins. The same on every rank.
struct FeatureBins {
  // A number is in the first bin whose bound it does not exceed. The last bound is infinity. Empty
  // for a categorical feature.
  std::vector<double> upper_bounds;
  // Missing numbers have a bin of their own after the others. Without one they count as zero.
  bool has_missing_bin = false;
  double min_value = 0;
  double max_value = 0;
  // A categorical feature's bin b + 1 holds the code categories[b]. Bin 0 holds all else, missing
  // values included, and never goes left.
  std::vector<int> categories;

  Storage storage = Storage::kBytes;
  int default_bin = 0;  // For Storage::kSparse.

  bool is_categorical() const { return upper_bounds.empty(); }
  // 1 for a feature that cannot be split.
  int num_bins() const {
    if (is_categorical()) return static_cast<int>(categories.size()) + 1;
    return static_cast<int>(upper_bounds.size()) + (has_missing_bin ? 1 : 0);
  }
};

// One feature's bins in one shard. What its Storage does not use is empty.
struct BinColumn {
  std::vector<uint8_t> bytes;
  std::vector<uint16_t> words;  // For Storage::kSparse, the bins of `rows`.
  std::vector<uint32_t> rows;   // Ascending, counted in the shard.
};

// Consecutive rows of a table. May be empty.
struct Shard {
  int64_t first_row = 0;  // In the whole table, counting from 0 in file order.
  int64_t num_rows = 0;   // Below 2^31.
  int64_t table_rows = 0;
  std::vector<BinColumn> columns;  // By feature.
  std::vector<double> labels;      // Finite; for a classifier, the index of the class.
  std::vector<double> weights;     // Finite and not negative. Empty when the table has none.
  // Where boosting starts: all rows' scores for one output, then for the next. On every rank it has
  // them for each of its rows if Dataset::has_initial_scores, and is otherwise empty.
  std::vector<double> initial_scores;
  // For ranking: query q is the rows from query_starts[q] to query_starts[q + 1], so the last entry
  // is num_rows. A query is never divided between shards. Empty for other objectives.
  std::vector<uint32_t> query_starts;
};

// How a column's cells become the number that trees compare.
struct FeatureEncoding {
  enum class Kind {
    kNumber,
    kTime,      // Seconds since 1970-01-01 UTC, or since midnight for a time of day.
    kCategory,  // The cell's index in the dictionary; without one, its own whole value.
  };

  Kind kind = Kind::kNumber;
  std::vector<std::string> dictionary;  // In byte order.
  // For kTime: "dmy", "mdy" or "ymd" if the training data settles how to read 01/02/03.
  std::string time_format;
};

// The training table's columns and their roles. Models keep it, to read the files they predict on.
struct TableSchema {
  bool has_names = false;                 // False for text files without a header.
  std::vector<std::string> column_names;  // One per column; "Column_N" without a header.
  std::vector<int> feature_columns;       // Feature i is column feature_columns[i].
  int label_column = -1;
  std::vector<std::string> class_names;    // In class order. Empty for a numeric label.
  std::vector<FeatureEncoding> encodings;  // By feature. Empty if all are numbers.
};

struct Dataset {
  TableSchema schema;
  std::vector<FeatureBins> features;
  Shard train;               // This rank's row block.
  std::vector<Shard> valid;  // This rank's part of each validation set; no two ranks overlap.
  bool has_initial_scores = false;
  std::vector<std::string> notes;  // A few short lines on what was inferred, for the user.
};

}  // namespace muster
