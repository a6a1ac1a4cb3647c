// How much a model uses each feature.
#pragma once

#include <cstdint>
#include <vector>

#include "worker/tree/model/model.h"

namespace muster {

struct FeatureImportance {
  int feature = 0;
  int64_t splits = 0;
  double gain = 0;  // The sum over those splits.
};

// One per feature, in order. As in LightGBM, only splits with a positive gain count.
std::vector<FeatureImportance> Importances(const Model& model);

}  // namespace muster
