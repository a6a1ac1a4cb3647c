// What to load, and how.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "common/data_roots.h"
#include "worker/data/dataset.h"

namespace muster {

struct MemoryTable;

// Columns are given by header name or by position from 0.
struct DataSource {
  std::vector<std::string> train;  // Files, folders and patterns that together are one table.
  std::vector<std::string> valid;  // Each file, folder or pattern is one validation set.
  std::string label;               // May be empty for LibSVM.
  std::string weight;              // Empty for none, or for `.weight` files beside the data.
  std::vector<std::string> ignore;
  std::vector<std::string> categorical;  // Columns of words are categorical without being listed.
  std::string query;  // Equal in the consecutive rows of a query. Empty for `.query` files.
  // In place of `train` and `valid`: this rank's own rows of the training set, and then of each
  // validation set. A set is all ranks' rows in rank order. What the first has beside its columns
  // needs no `label`, `weight` or `query`.
  std::vector<const MemoryTable*> tables;
};

enum class LabelKind {
  kNumber,
  kNotNegative,
  kPositive,
  kProbability,  // From 0 to 1.
  kTwoClasses,
  kClasses,
  kRelevance,  // A whole number from 0 to 30. The rows form queries.
};

// LightGBM's parameters of the same names.
struct BinningParams {
  int max_bin = 255;
  int min_data_in_bin = 3;
  int bin_construct_sample_cnt = 200000;
  int data_random_seed = 1;
  // A sparse numeric feature that cannot fill two such leaves gets one bin, and so goes unused.
  int min_data_in_leaf = 0;
};

// A model to continue from. The data's features, encodings and classes are then the model's.
struct BaseModel {
  TableSchema schema;
  int num_outputs = 1;
  // As Predictor::RawScores. Called from several threads at once.
  std::function<void(const double* values, size_t stride, std::span<double> scores)> raw_scores;
};

// One rank's training shard, or the whole table, as estimated from the sample.
struct ShardSize {
  int64_t rows = 0;
  int64_t dense_features = 0;
  int64_t nonzeros = 0;  // The entries of its sparse features.
  int64_t total_bins = 0;
  int num_outputs = 1;
};

struct RowBlock {
  int index = 0;
  int count = 1;
};

struct LoadOptions {
  LabelKind label_kind = LabelKind::kNumber;
  // For LabelKind::kClasses. 0 for as many as the labels hold; otherwise they must hold that many,
  // or be whole numbers below it.
  int num_class = 0;
  BinningParams binning;
  // The training rows are cut into `row_blocks` consecutive blocks, and this rank keeps one.
  int row_blocks = 1;
  int row_block = 0;
  // If set, its answer takes the place of those two. Every rank calls it, with the same size of the
  // whole table, once the features are known.
  std::function<absl::StatusOr<RowBlock>(const ShardSize& table, int features)> choose_block;
  // The files that may be read.
  const DataRoots* roots = &DataRoots::Anywhere();
  // Polled between blocks of input, from any thread. An error ends the load with that error.
  std::function<absl::Status()> interrupted = [] { return absl::OkStatus(); };
  // Its scores, added to those of any `.init` files, are the initial scores.
  std::optional<BaseModel> base;
  // The host memory that a rank will need besides its Dataset.
  std::function<int64_t(const ShardSize&)> training_bytes = [](const ShardSize&) { return 0; };
  // What the ranks on a host have between them. 0 asks the system.
  int64_t memory_bytes = 0;
  // Neither size affects the result.
  int64_t block_bytes = 0;          // Of a block of text. 0 chooses one from the lines' length.
  int64_t sample_bytes = 64 << 20;  // A larger share of the sample may be read in several passes.
};

}  // namespace muster
