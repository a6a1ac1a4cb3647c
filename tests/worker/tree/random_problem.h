// Seeded training problems, made directly as bins.
#pragma once

#include <cstdint>
#include <vector>

#include "worker/data/dataset.h"
#include "worker/tree/params.h"

namespace muster {

struct Problem {
  Dataset data;  // Whole, with one validation set.
  TrainParams params;
};

enum class Variety {
  kPlain,       // What TrainNaively knows.
  kEverything,  // Also sampling, quantile leaves, classes, ranking and initial scores.
};

// The seed chooses the objective, the parameters and the kinds of feature, label and weight. Among
// them are missing values, categories, every Storage, constant and repeated features, outliers and
// weights over many decades.
Problem RandomProblem(uint32_t seed, int64_t rows, int features, Variety variety);

// Every row's bin, however the column is stored.
std::vector<int> BinsOf(const Shard& shard, const FeatureBins& bins, int feature);

// Block `block` of `blocks` of a whole table. Queries stay whole.
Shard CutShard(const Shard& whole, int block, int blocks);

// As many for each objective, of one or two rounds.
std::vector<Problem> ProblemsOfEveryObjective(int each, int64_t rows, int features);
// GPUs exchange its histograms in several chunks.
Problem ProblemWithLargeHistograms();

}  // namespace muster
