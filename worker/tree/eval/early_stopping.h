#pragma once

#include <vector>

#include "worker/tree/eval/validation.h"
#include "worker/tree/params.h"

namespace muster {

// Watches each validation set's metrics, or only the first of each, for one that stops improving.
class EarlyStopping {
 public:
  struct Best {
    int round = 0;
    std::vector<MetricValue> metrics;  // All of that round's.
  };

  // `params` outlives the object.
  EarlyStopping(const TrainParams& params, size_t validation_sets);

  // Takes Validation's values after each round. True once training should stop.
  bool Record(int round, const std::vector<MetricValue>& metrics);
  // By the metric that stopped training, or else by the first.
  const Best& best() const { return watched_[decisive_].best; }

 private:
  struct Watched {
    size_t index;
    Best best;
  };

  const TrainParams& params_;
  std::vector<Watched> watched_;
  size_t decisive_ = 0;
};

}  // namespace muster
