// The search among one categorical feature's splits, on one thread.
#pragma once

#include "worker/tree/split/category_splits.h"

namespace muster {

SplitRecord BestCategorySplit(const CategorySplits& splits);

// Completes a split that groups categories.
SplitChoice ChooseCategories(const CategorySplits& splits, const SplitRecord& split);

}  // namespace muster
