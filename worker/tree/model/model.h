// A trained ensemble, in the terms of LightGBM's model format.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "worker/data/dataset.h"
#include "worker/tree/objective.h"

namespace muster {

// A child c >= 0 is splits[c], and c < 0 is leaves[~c]. The root is splits[0], or the only leaf.
struct Tree {
  struct Split {
    int feature = 0;
    double threshold = 0;      // A value goes left unless it exceeds this.
    bool has_missing = false;  // If not, NaN counts as zero.
    bool missing_left = true;
    int left = 0;
    int right = 0;
    double gain = 0;
    double value = 0;  // What the node would predict as a leaf.
    double weight = 0;
    int64_t count = 0;
    // If there are any, in ascending order: these codes go left and all else goes right, and the
    // threshold and the two flags mean nothing.
    std::vector<int> categories;
    bool zero_is_missing = false;  // Beside NaN, if has_missing. Only LightGBM trains such splits.
  };
  struct Leaf {
    double value = 0;   // Includes the learning rate and, in the first tree, the starting score.
    double weight = 0;  // The sum of its rows' hessians.
    int64_t count = 0;
  };

  std::vector<Split> splits;
  std::vector<Leaf> leaves;
  double shrinkage = 1;  // For the record only.

  // The training rows that reached a child.
  int64_t CountOf(int child) const {
    return child >= 0 ? splits[child].count : leaves[~child].count;
  }
};

struct Model {
  struct Range {
    double min = 0;
    double max = 0;
    std::vector<int> categories;  // A categorical feature has these instead.
  };

  Objective objective = Objective::kRegression;
  int outputs = 1;     // Scores per row: the classes of kMulticlass. Tree t adds to t % outputs.
  double sigmoid = 1;  // Multiplies the score of kBinary.
  TableSchema schema;
  std::vector<Range> feature_ranges;  // One per feature.
  std::vector<Tree> trees;

  // The rest is for models that LightGBM trained and that Muster can only predict from.
  enum class ForeignLink { kNone, kSignedSquare, kSoftplus };
  // The file's objective, if Muster has none like it. `objective` then only stands for its link.
  std::string foreign_objective;
  ForeignLink link = ForeignLink::kNone;  // Replaces the link of `objective`.
  bool is_random_forest = false;          // Predicts from the mean of its rounds, not their sum.
};

}  // namespace muster
