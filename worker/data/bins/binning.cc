#include "worker/data/bins/binning.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <span>
#include <utility>

#include "worker/data/cells/cells.h"
#include "worker/simd/sort.h"

namespace muster {
namespace {

// Larger values share a bin with this one, so that every midpoint is finite.
constexpr double kLargest = 1e300;

// Categories get bins until they cover this share of a feature's values.
constexpr double kCoveredShare = 0.99;

// A feature is kept sparse if one bin holds this share of the rows.
constexpr double kSparseShare = 0.9;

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
  bounds.reserve(std::min<size_t>(budget, nonzero.size() / std::max(min_data_in_bin, 1) + 3));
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

int BinOf(std::span<const double> bounds, double value) {
  return std::ranges::lower_bound(bounds, value) - bounds.begin();
}

// Takes the fullest bin, and how many of the rows are in it.
void ChooseStorage(int bin, int64_t bin_rows, int64_t rows, BinChoice& choice) {
  FeatureBins& bins = choice.bins;
  if (bin_rows >= kSparseShare * rows) {
    bins.storage = Storage::kSparse;
    bins.default_bin = bin;
    choice.stored_share = static_cast<double>(rows - bin_rows) / rows;
  } else if (bins.num_bins() > kByteBins) {
    bins.storage = Storage::kWords;
  }
}

BinChoice OneBin() {
  BinChoice choice{{.upper_bounds = {kInfinity}}};
  ChooseStorage(0, 1, 1, choice);
  return choice;
}

// A bin that holds most of the numbers holds their median.
std::pair<int, int64_t> MedianBin(std::span<const double> bounds, std::span<const double> nonzero,
                                  int64_t num_zeros) {
  const auto count_up_to = [&](double bound) {
    return std::ranges::upper_bound(nonzero, bound) - nonzero.begin() +
           (bound >= 0 ? num_zeros : 0);
  };
  const auto median =
      std::ranges::upper_bound(bounds, (std::ssize(nonzero) + num_zeros - 1) / 2, {}, count_up_to);
  return {median - bounds.begin(),
          count_up_to(*median) - (median == bounds.begin() ? 0 : count_up_to(median[-1]))};
}

}  // namespace

BinChoice FindNumberBins(SampledValues sample, const BinningParams& params) {
  const int64_t rows = std::ssize(sample.listed) + sample.num_absent;
  int64_t num_missing = 0;
  int64_t num_nonzero = 0;
  for (const double value : sample.listed) {
    num_missing += std::isnan(value);
    sample.listed[num_nonzero] = std::clamp(value, -kLargest, kLargest);
    num_nonzero += std::abs(value) > kZeroBound;
  }
  if (num_missing == rows) return OneBin();

  BinChoice choice{{.upper_bounds = {kInfinity}}};
  FeatureBins& bins = choice.bins;
  const int64_t num_zeros = rows - num_missing - num_nonzero;
  const std::span<double> nonzero = std::span(sample.listed).first(num_nonzero);
  if (!nonzero.empty()) {
    VectorSort(nonzero);
    bins.min_value = num_zeros > 0 ? std::min(0.0, nonzero.front()) : nonzero.front();
    bins.max_value = num_zeros > 0 ? std::max(0.0, nonzero.back()) : nonzero.back();
  }
  bins.has_missing_bin = num_missing > 0;
  std::vector<double> bounds =
      FindBounds(nonzero, params.max_bin - (bins.has_missing_bin ? 1 : 0), params.min_data_in_bin);
  if (bins.has_missing_bin || BinOf(bounds, bins.min_value) != BinOf(bounds, bins.max_value)) {
    bins.upper_bounds = std::move(bounds);
  }
  const auto [bin, bin_rows] = 2 * num_missing > rows
                                   ? std::pair(bins.num_bins() - 1, num_missing)
                                   : MedianBin(bins.upper_bounds, nonzero, num_zeros);
  ChooseStorage(bin, bin_rows, rows, choice);
  if (bins.storage == Storage::kSparse && bins.num_bins() > 1 &&
      rows - bin_rows < params.min_data_in_leaf) {
    choice = OneBin();
    choice.is_too_rare = true;
  }
  return choice;
}

BinChoice FindCategoryBins(const SampledValues& sample, int num_codes,
                           const BinningParams& params) {
  const int64_t rows = std::ssize(sample.listed) + sample.num_absent;
  std::vector<int64_t> counts;
  int64_t filled = 0;
  const auto add = [&](double value, int64_t count) {
    if (!(value > -1 && value < num_codes)) return;
    const auto code = static_cast<size_t>(value);
    if (code >= counts.size()) counts.resize(code + 1);
    counts[code] += count;
    filled += count;
  };
  for (const double value : sample.listed) add(value, 1);
  add(sample.absent_value, sample.num_absent);
  std::vector<int> codes;
  for (int code = 0; code < std::ssize(counts); ++code) {
    if (counts[code] > 0) codes.push_back(code);
  }
  std::ranges::stable_sort(codes, std::greater(), [&](int code) { return counts[code]; });

  BinChoice choice;
  FeatureBins& bins = choice.bins;
  const int64_t least_bins = std::min<int64_t>(params.max_bin, codes.size() + (filled < rows));
  int64_t covered = 0;
  for (const int code : codes) {
    const bool has_enough =
        covered >= std::llround(kCoveredShare * filled) && bins.num_bins() >= least_bins;
    const bool is_rare = counts[code] < params.min_data_in_bin && bins.categories.size() >= 2;
    if (has_enough || is_rare || bins.num_bins() == kMaxBins) break;
    bins.categories.push_back(code);
    covered += counts[code];
  }
  if (filled > 0) choice.binned_share = static_cast<double>(covered) / filled;
  const bool is_mostly_other = 2 * covered <= rows;
  ChooseStorage(is_mostly_other ? 0 : 1, is_mostly_other ? rows - covered : counts[codes[0]], rows,
                choice);
  return choice;
}

}  // namespace muster
