// Seeded training problems, made directly as bins.
#pragma once

#include <cstdint>

#include "worker/data/dataset.h"
#include "worker/tree/params.h"

namespace muster {

struct Problem {
  Dataset data;  // Whole, with one validation set.
  TrainParams params;
};

// The seed chooses the objective, the parameters and the kinds of feature, label and weight. Among
// them are missing values, constant and repeated features, outliers and weights over many decades.
Problem RandomProblem(uint32_t seed, int64_t rows, int features);

// Block `block` of `blocks` of a whole table.
Shard CutShard(const Shard& whole, int block, int blocks);

}  // namespace muster
