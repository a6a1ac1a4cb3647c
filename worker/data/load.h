// Files to binned shards.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "worker/comm/communicator.h"
#include "worker/data/dataset.h"

namespace muster {

// Columns are given by header name or by position from 0.
struct DataSource {
  std::vector<std::string> train;  // Files and folders that together are one table.
  std::vector<std::string> valid;  // Each file or folder is one validation set.
  std::string label;
  std::string weight;  // Empty for none, or for `.weight` files beside the data.
  std::vector<std::string> ignore;
  std::vector<std::string> categorical;  // Columns of words are categorical without being listed.
  std::string query;  // Equal in the consecutive rows of a query. Empty for `.query` files.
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
  // Polled between blocks of input, from any thread. An error ends the load with that error.
  std::function<absl::Status()> interrupted = [] { return absl::OkStatus(); };
  // Neither size affects the result.
  int64_t block_bytes = 0;          // Of a block of text. 0 chooses one from the lines' length.
  int64_t sample_bytes = 64 << 20;  // A larger share of the sample may be read in several passes.
};

// Called by every rank of `world`, a host communicator, with the same arguments but for
// `row_block`. Uses the caller's oneTBB arena. Schema, bins and errors do not depend on the number
// of ranks or threads: a fault in the input is INVALID_ARGUMENT (or NOT_FOUND) on every rank, and
// names the first file, line and column at fault.
absl::StatusOr<Dataset> LoadDataset(const DataSource& source, const LoadOptions& options,
                                    Communicator& world);

}  // namespace muster
