#include "worker/data/loader/footprint.h"

namespace muster {

Footprint::Footprint(const Sets& sets, std::span<const FeaturePlan> plans)
    : sets_(sets), num_features_(plans.size()), table_{.rows = sets.train.num_rows()} {
  for (const FeaturePlan& plan : plans) {
    const FeatureBins& bins = plan.choice.bins;
    table_.total_bins += bins.num_bins();
    if (bins.storage == Storage::kSparse) {
      table_.nonzeros += plan.choice.stored_share * table_.rows;
      row_bytes_ += plan.choice.stored_share * (sizeof(uint32_t) + sizeof(uint16_t));
    } else {
      ++table_.dense_features;
      row_bytes_ += bins.storage == Storage::kBytes ? sizeof(uint8_t) : sizeof(uint16_t);
    }
  }
}

double Footprint::Bytes(int64_t rows, int num_outputs, const LoadOptions& options) const {
  ShardSize shard = table_;
  shard.nonzeros *= 1.0 * rows / table_.rows;
  shard.rows = rows;
  shard.num_outputs = num_outputs;
  double all_rows = rows;
  for (const Table& valid : sets_.valid) all_rows += 1.0 * valid.num_rows() / valid.peers().size();
  const int row_doubles =
      1 + sets_.roles.weight_column.has_value() + (options.base ? num_outputs : 0);
  const double feature_bytes = sizeof(FeatureBins) + sizeof(BinColumn) * (1 + sets_.valid.size());
  return all_rows * (row_bytes_ + row_doubles * sizeof(double)) + feature_bytes * num_features_ +
         shard.total_bins * sizeof(double) + options.training_bytes(shard);
}

}  // namespace muster
