#pragma once

#include <cstdint>
#include <mutex>
#include <vector>

#include "worker/data/bins/feature_plan.h"
#include "worker/data/formats/table_file.h"

namespace muster {

// One feature's cells in one rank's sampled rows.
struct SampledCells {
  std::vector<double> values;
  std::vector<uint32_t> rows;  // Of the values, for a sparse table.
  Vocabulary words;
  int64_t num_times = 0;
  std::mutex mutex;

  // `values` must have room for it. Safe from several threads at once.
  void Add(const Piece& piece);

  // Takes the values with it, unless they are to be kept.
  void AddTo(Tally& tally, int64_t num_rows, bool keep);

  // Uses the cells up.
  BinColumn Bin(const FeaturePlan& plan, int64_t num_rows, bool is_sparse);
};

}  // namespace muster
