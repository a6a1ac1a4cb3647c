#include "worker/tree/model/importance.h"

namespace muster {

std::vector<FeatureImportance> Importances(const Model& model) {
  std::vector<FeatureImportance> importances(model.schema.feature_columns.size());
  for (int i = 0; i < std::ssize(importances); ++i) importances[i].feature = i;
  for (const Tree& tree : model.trees) {
    for (const Tree::Split& split : tree.splits) {
      if (split.gain <= 0) continue;
      ++importances[split.feature].splits;
      importances[split.feature].gain += split.gain;
    }
  }
  return importances;
}

}  // namespace muster
