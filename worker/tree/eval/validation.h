#pragma once

#include <memory>
#include <string>
#include <vector>

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include "worker/data/dataset.h"
#include "worker/tree/binned_tree.h"
#include "worker/tree/eval/evaluated_set.h"
#include "worker/tree/eval/scored_rows.h"
#include "worker/tree/mesh.h"
#include "worker/tree/params.h"

namespace muster {

struct MetricValue {
  // Such as "auc" for the first validation set, "valid_2.auc" for the second, "training.auc".
  std::string name;
  double value = 0;
};

// Every set that is evaluated, scored on the device that trains. Every rank makes the same calls.
class Validation {
 public:
  // Puts a set's scores on the device. The set outlives the result.
  using Scorer = absl::FunctionRef<std::unique_ptr<ScoredRows>(const EvaluatedSet& set)>;

  // The first three arguments outlive the object.
  static absl::StatusOr<Validation> Create(const Dataset& data, const TrainParams& params,
                                           const TrainingMesh& mesh, Scorer score);

  bool empty() const { return sets_.empty(); }
  void Add(int output, const BinnedTree& tree);

  // Each set's first `metrics` metrics in the parameters' order, with the training rows last.
  absl::StatusOr<std::vector<MetricValue>> Evaluate(size_t metrics);

 private:
  struct Set {
    std::string prefix;
    std::unique_ptr<const EvaluatedSet> facts;
    std::unique_ptr<ScoredRows> rows;
  };

  explicit Validation(const TrainParams& params) : params_(params) {}

  const TrainParams& params_;
  std::vector<Set> sets_;
};

}  // namespace muster
