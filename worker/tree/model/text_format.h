// What the writer and the reader of model files agree on.
#pragma once

#include <array>
#include <string_view>

#include "worker/tree/objective.h"

namespace muster::text_format {

// Of the header lines that start with "muster_". They hold the schema, and LightGBM skips them.
inline constexpr int kVersion = 1;

inline constexpr std::string_view kEndOfTrees = "end of trees";

struct ObjectiveName {
  Objective objective;
  std::string_view name;
};
inline constexpr std::array kObjectiveNames = {
    ObjectiveName{Objective::kRegression, "regression"},
    ObjectiveName{Objective::kBinary, "binary sigmoid:1"},
};

// The bits of a split's decision_type.
inline constexpr int kCategorical = 1;
inline constexpr int kMissingGoesLeft = 2;
inline constexpr int kZeroIsMissing = 4;
inline constexpr int kNanIsMissing = 8;

}  // namespace muster::text_format
