#pragma once

#include <vector>

#include "worker/tree/model/model.h"
#include "worker/tree/model/sections.h"

namespace muster::text_format {

// Every split of the result comes before its children, and is on one of the features.
absl::StatusOr<std::vector<Tree>> ParseTrees(const Sections& sections, int num_features);

}  // namespace muster::text_format
