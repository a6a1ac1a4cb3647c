#include "worker/data/binning.h"

#include <algorithm>
#include <cmath>
#include <span>

#include <hwy/contrib/sort/vqsort.h>

#include "worker/data/cells.h"

namespace muster {
namespace {

// Larger values share a bin with this one, so that every midpoint is finite.
constexpr double kLargest = 1e300;

struct Run {
  double value;
  int64_t count;
};

double NextUp(double value) { return std::nextafter(value, kInfinity); }

// Neighbouring doubles join one run, as no bound fits between them.
std::vector<Run> FindRuns(std::span<const double> sorted) {
  std::vector<Run> runs;
  runs.reserve(sorted.size());
  for (const double value : sorted) {
    // The first test only spares most values the second.
    if (!runs.empty() && value - runs.back().value <= std::abs(value) * 0x1p-51 &&
        (value == runs.back().value || value == NextUp(runs.back().value))) {
      runs.back() = {value, runs.back().count + 1};
    } else {
      runs.push_back({value, 1});
    }
  }
  return runs;
}

// A cut is the index of the run before it.
std::vector<size_t> CutFewValues(std::span<const Run> runs, int min_data_in_bin) {
  std::vector<size_t> cuts;
  int64_t gathered = 0;
  for (size_t i = 0; i + 1 < runs.size(); ++i) {
    gathered += runs[i].count;
    if (gathered < min_data_in_bin) continue;
    cuts.push_back(i);
    gathered = 0;
  }
  return cuts;
}

// A heavy value, which could fill a bin alone, ends one. The light ones share the rest evenly.
std::vector<size_t> CutManyValues(std::span<const Run> runs, int64_t rows, int64_t budget) {
  const double heavy = static_cast<double>(rows) / budget;
  double light_rows = rows;
  double light_bins = budget;
  for (const Run& run : runs) {
    if (run.count < heavy) continue;
    light_rows -= run.count;
    --light_bins;
  }
  std::vector<size_t> cuts;
  double target = light_rows / light_bins;
  int64_t gathered = 0;
  for (size_t i = 0; i + 1 < runs.size() && std::ssize(cuts) + 1 < budget; ++i) {
    const bool is_light = runs[i].count < heavy;
    if (is_light) light_rows -= runs[i].count;
    gathered += runs[i].count;
    if (!is_light || gathered >= target ||
        (runs[i + 1].count >= heavy && gathered >= std::max(1.0, target / 2))) {
      cuts.push_back(i);
      gathered = 0;
      if (is_light) target = light_rows / --light_bins;
    }
  }
  return cuts;
}

// Appends the bounds of at most `budget` bins for values of one sign. The last is `limit`.
void AppendBounds(std::span<const double> sorted, int64_t budget, int min_data_in_bin, double limit,
                  std::vector<double>& bounds) {
  const std::vector<Run> runs = FindRuns(sorted);
  const int64_t rows = std::ssize(sorted);
  const int64_t fillable = std::clamp<int64_t>(rows / std::max(min_data_in_bin, 1), 1, budget);
  for (const size_t cut : std::ssize(runs) <= budget ? CutFewValues(runs, min_data_in_bin)
                                                     : CutManyValues(runs, rows, fillable)) {
    const double bound = NextUp((runs[cut].value + runs[cut + 1].value) / 2);
    if (bounds.empty() || bound > NextUp(bounds.back())) bounds.push_back(bound);
  }
  bounds.push_back(limit);
}

// Zero has a bin of its own, and the two signs share the others by their numbers of rows.
std::vector<double> FindBounds(std::span<const double> nonzero, int budget, int min_data_in_bin) {
  const size_t num_negative = std::ranges::lower_bound(nonzero, 0.0) - nonzero.begin();
  std::vector<double> bounds;
  if (num_negative > 0 && budget > 1) {
    const double share = static_cast<double>(num_negative) / nonzero.size();
    AppendBounds(nonzero.first(num_negative), std::max(1, static_cast<int>(share * (budget - 1))),
                 min_data_in_bin, -kZeroBound, bounds);
  }
  const int64_t unused = budget - 1 - std::ssize(bounds);
  if (num_negative < nonzero.size() && unused > 0) {
    bounds.push_back(kZeroBound);
    AppendBounds(nonzero.subspan(num_negative), unused, min_data_in_bin, kInfinity, bounds);
  } else {
    bounds.push_back(kInfinity);
  }
  return bounds;
}

size_t BinOf(std::span<const double> bounds, double value) {
  return std::ranges::lower_bound(bounds, value) - bounds.begin();
}

}  // namespace

FeatureBins FindBins(std::vector<double> sample, const BinningParams& params) {
  size_t num_missing = 0;
  size_t num_nonzero = 0;
  for (const double value : sample) {
    num_missing += std::isnan(value);
    sample[num_nonzero] = std::clamp(value, -kLargest, kLargest);
    num_nonzero += std::abs(value) > kZeroBound;
  }
  FeatureBins bins{.upper_bounds = {kInfinity}};
  if (num_missing == sample.size()) return bins;

  const std::span<double> nonzero = std::span(sample).first(num_nonzero);
  if (!nonzero.empty()) {
    hwy::Sorter()(nonzero.data(), nonzero.size(), hwy::SortAscending());
    const bool has_zero = num_missing + num_nonzero < sample.size();
    bins.min_value = has_zero ? std::min(0.0, nonzero.front()) : nonzero.front();
    bins.max_value = has_zero ? std::max(0.0, nonzero.back()) : nonzero.back();
  }
  bins.has_missing_bin = num_missing > 0;
  std::vector<double> bounds =
      FindBounds(nonzero, params.max_bin - (bins.has_missing_bin ? 1 : 0), params.min_data_in_bin);
  if (bins.has_missing_bin || BinOf(bounds, bins.min_value) != BinOf(bounds, bins.max_value)) {
    bins.upper_bounds = std::move(bounds);
  }
  return bins;
}

}  // namespace muster
