// Loading a table alone and on ranks, and comparing the results.
#pragma once

#include <random>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "tests/support/ranks.h"
#include "tests/support/scratch_folder.h"
#include "worker/data/load.h"

namespace muster {

using Results = std::vector<absl::StatusOr<Dataset>>;  // By rank.

// Consecutive ranks share a row block if there are fewer blocks than ranks.
Results LoadOnRanks(int ranks, const DataSource& source, const LoadOptions& options);

// By row, whatever the storage.
std::vector<uint16_t> BinsOf(const Dataset& data, const Shard& shard, size_t feature);

// Everything that the learner sees of the training set, in a form that shows differences.
std::string Describe(const absl::StatusOr<Dataset>& data);

void ExpectPartOf(const Dataset& whole, const Shard& all_rows, const Dataset& part,
                  const Shard& shard);

class LoadTest : public testing::Test {
 protected:
  absl::StatusOr<Dataset> Load() const { return LoadDataset(source_, options_); }
  // Trains on a file t.csv with this text.
  absl::StatusOr<Dataset> Load(const std::string& text);

  // The error, once it is seen to be the same on every rank of three.
  std::string Error() const;
  std::string Error(const std::string& text);

  // Cuts the input anywhere, on 1 to 4 ranks.
  Results LoadScattered(std::mt19937& random) const;
  void ExpectSameWhenScattered(const Dataset& whole, std::mt19937& random) const;

  ScratchFolder folder_;
  DataSource source_{.label = "y"};
  LoadOptions options_{.label_kind = LabelKind::kTwoClasses, .binning = {.min_data_in_bin = 1}};
};

}  // namespace muster
