#include "worker/daemon/job/mesh_choice.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

namespace muster {
namespace {

// Nanoseconds on one core. Only their ratios matter.
constexpr double kRowGradients = 5;  // To differentiate a row, and to update its score.
constexpr double kRowPartition = 1.2;
constexpr double kValueAdded = 0.25;  // To a histogram.
constexpr double kBinWritten = 0.5;
constexpr double kBinPacked = 1.8;  // And unpacked.
constexpr double kByteResharded = 0.5;

struct Wire {
  double byte;
  double trip;
};
constexpr Wire kSharedMemory = {.byte = 0.06, .trip = 2e3};
constexpr Wire kNetwork = {.byte = 0.8, .trip = 50e3};  // 10 Gbit/s.

constexpr double kPackedBinBytes = 8;
constexpr double kRowStateBytes = 64;  // A label, a weight, a score, gradients and a place.
constexpr double kMostMemoryShare = 0.25;

double BinBytes(const ShardSize& table) {
  return 1.0 * table.rows * table.dense_features + 6.0 * table.nonzeros;
}

bool Fits(const ShardSize& table, int row_blocks, const Workers& workers) {
  // Bins are held by column, and again by row.
  const double bytes = 2 * BinBytes(table) + kRowStateBytes * table.rows;
  return table.rows / row_blocks < std::numeric_limits<int32_t>::max() &&
         bytes / row_blocks <= kMostMemoryShare * workers.memory_bytes;
}

// Leaves out what is the same on every mesh, such as the search for splits.
double TreeNanoseconds(const ShardSize& table, int features, const TrainParams& params,
                       const Workers& workers, int feature_blocks) {
  const int row_blocks = workers.count / feature_blocks;
  const Wire wire = workers.on_one_host ? kSharedMemory : kNetwork;
  const double most_leaves = 1.0 * table.rows / std::max(params.split.min_data_in_leaf, 1);
  double depth = std::log2(std::clamp<double>(most_leaves, 2, params.num_leaves));
  if (params.max_depth > 0) depth = std::min<double>(depth, params.max_depth);
  const double leaves = std::exp2(depth);
  // The largest share of the features, when a tree's are dealt to so many ranks.
  const auto share = [&](int ranks) {
    return std::ceil(features * params.sampling.feature_fraction / ranks) / features;
  };

  const double rows = 1.0 * table.rows / row_blocks;
  // The root has every row, and the smaller children about two fifths of each level's.
  const double values =
      (1.0 * table.rows * table.dense_features + table.nonzeros) / row_blocks * (1 + 0.4 * depth);
  const double bins = leaves * table.total_bins;
  const double bins_sent = bins * share(workers.count) * (row_blocks - 1);
  const double work = rows * (kRowGradients + kRowPartition * depth) +
                      (values * kValueAdded + bins * kBinWritten) * share(feature_blocks) +
                      bins_sent * kBinPacked;
  const double bytes_sent =
      kPackedBinBytes * std::min(bins_sent, values * share(workers.count) * (row_blocks - 1));
  const double exchanges = row_blocks > 1 ? 2.5 * depth : 0;
  // Each worker parses its own rows once, and is sent the others of its block.
  const double resharding =
      BinBytes(table) / workers.count * (feature_blocks - 1) * (kByteResharded + wire.byte);
  return work / workers.threads + bytes_sent * wire.byte + exchanges * wire.trip +
         resharding / std::max(params.num_iterations, 1);
}

}  // namespace

int ChooseFeatureBlocks(const ShardSize& table, int features, const TrainParams& params,
                        const Workers& workers) {
  const auto time = [&](int blocks) {
    return TreeNanoseconds(table, features, params, workers, blocks);
  };
  int best = 1;
  for (int blocks = 2; blocks <= std::min(workers.count, features); ++blocks) {
    if (workers.count % blocks != 0 || !Fits(table, workers.count / blocks, workers)) continue;
    if (time(blocks) < time(best)) best = blocks;
  }
  return best;
}

}  // namespace muster
