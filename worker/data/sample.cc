#include "worker/data/sample.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include <oneapi/tbb/parallel_for.h>

#include "common/status.h"
#include "worker/data/binning.h"

namespace muster {
namespace {

using Samples = std::vector<std::vector<double>>;  // By feature.

// SplitMix64's output function.
uint64_t Hash(uint64_t seed, uint64_t row) {
  uint64_t bits = (seed << 40 ^ row) * 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

// The table is cut into as many stretches as the sample has rows, and a hash picks a row of each.
std::vector<int64_t> SampledRows(int64_t table_rows, int64_t sample_rows, const RowSet& stretches,
                                 int seed) {
  std::vector<int64_t> rows(stretches.size());
  for (int64_t i = 0; i < stretches.size(); ++i) {
    const RowSet stretch = RowSet::Part(table_rows, stretches[i], sample_rows);
    rows[i] = stretch[Hash(seed, stretch[0]) % stretch.size()];
  }
  return rows;
}

absl::StatusOr<Samples> ReadSamples(const Table& table, const RowSet& rows,
                                    std::span<const Column> features) {
  Samples samples(features.size());
  tbb::parallel_for(size_t{0}, samples.size(), [&](size_t i) { samples[i].resize(rows.size()); });
  MUSTER_RETURN_IF_ERROR(table.Read(rows, features, [&](const Piece& piece) {
    std::ranges::copy(piece.values, samples[piece.column].begin() + piece.first);
  }));
  return samples;
}

// Turns this rank's rows of every feature into all rows, in any order, of its part of the features.
absl::Status Exchange(const Peers& peers, int64_t sample_rows, Samples& samples) {
  const auto features_of = [&](int rank) {
    const RowSet part = RowSet::Part(std::ssize(samples), rank, peers.size());
    return std::span(samples).subspan(part[0], part.size());
  };
  const std::span<std::vector<double>> mine = features_of(peers.rank());
  for (int distance = 1; distance < peers.size(); ++distance) {
    const int to = (peers.rank() + distance) % peers.size();
    const int from = (peers.rank() + peers.size() - distance) % peers.size();
    std::vector<double> outgoing;
    for (std::vector<double>& sample : features_of(to)) {
      outgoing.reserve(features_of(to).size() * sample.size());
      outgoing.insert(outgoing.end(), sample.begin(), sample.end());
      sample = std::vector<double>();
    }
    const int64_t rows = RowSet::Part(sample_rows, from, peers.size()).size();
    std::vector<double> incoming(mine.size() * rows);
    MUSTER_RETURN_IF_ERROR(peers.SendReceive(outgoing, to, incoming, from));
    auto next = incoming.begin();
    for (std::vector<double>& sample : mine) {
      sample.reserve(sample_rows);
      sample.insert(sample.end(), next, next + rows);
      next += rows;
    }
  }
  return absl::OkStatus();
}

// Appends every rank's bins to `all`, in rank order.
absl::Status GatherBins(const Peers& peers, std::span<const FeatureBins> mine,
                        std::vector<FeatureBins>& all) {
  struct Summary {
    size_t num_bounds;
    bool has_missing_bin;
    double min_value;
    double max_value;
  };
  std::vector<Summary> summaries;
  std::vector<double> bounds;
  for (const FeatureBins& bins : mine) {
    summaries.push_back(
        {bins.upper_bounds.size(), bins.has_missing_bin, bins.min_value, bins.max_value});
    bounds.insert(bounds.end(), bins.upper_bounds.begin(), bins.upper_bounds.end());
  }
  MUSTER_ASSIGN_OR_RETURN(summaries, peers.Gather(std::move(summaries)));
  MUSTER_ASSIGN_OR_RETURN(bounds, peers.Gather(std::move(bounds)));
  auto next = bounds.begin();
  for (const auto& [num_bounds, has_missing_bin, min_value, max_value] : summaries) {
    all.push_back({{next, next + num_bounds}, has_missing_bin, min_value, max_value});
    next += num_bounds;
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<FeatureBins>> FindBinsFromSample(const Table& table,
                                                            std::span<const Column> features,
                                                            const LoadOptions& options) {
  const Peers& peers = table.peers();
  const BinningParams& params = options.binning;
  const int64_t sample_rows = std::min<int64_t>(table.num_rows(), params.bin_construct_sample_cnt);
  const std::vector<int64_t> rows =
      SampledRows(table.num_rows(), sample_rows,
                  RowSet::Part(sample_rows, peers.rank(), peers.size()), params.data_random_seed);

  // A large sample is read in passes over the features. Twice the size of the binned table is
  // always allowed, which makes four passes at most.
  const double feature_bytes = sample_rows * sizeof(double);
  const double allowed = std::max(static_cast<double>(options.sample_bytes) * peers.size(),
                                  2.0 * table.num_rows() * features.size());
  const int passes = std::ceil(feature_bytes * features.size() / allowed);

  std::vector<FeatureBins> all;
  for (int pass = 0; pass < passes; ++pass) {
    const RowSet batch = RowSet::Part(std::ssize(features), pass, passes);
    MUSTER_ASSIGN_OR_RETURN(Samples samples, ReadSamples(table, RowSet(rows),
                                                         features.subspan(batch[0], batch.size())));
    const RowSet owns = RowSet::Part(batch.size(), peers.rank(), peers.size());
    MUSTER_RETURN_IF_ERROR(Exchange(peers, sample_rows, samples));
    std::vector<FeatureBins> mine(owns.size());
    tbb::parallel_for(int64_t{0}, owns.size(),
                      [&](int64_t i) { mine[i] = FindBins(std::move(samples[owns[i]]), params); });
    MUSTER_RETURN_IF_ERROR(GatherBins(peers, mine, all));
  }
  return all;
}

}  // namespace muster
