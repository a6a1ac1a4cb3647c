#pragma once

#include <vector>

#include "tests/worker/tree/random_problem.h"
#include "worker/tree/model/model.h"

namespace muster {

// Boosting at its plainest: one split at a time, every sum taken afresh from the rows, thresholds
// tried in LightGBM's order. It shares only the arithmetic of a row and of a leaf with the learner.
std::vector<Tree> TrainNaively(const Problem& problem, double starting_score);

}  // namespace muster
