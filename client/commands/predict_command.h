// muster predict.
#pragma once

#include <string>
#include <vector>

#include <absl/status/status.h>

namespace muster {

struct PredictArguments {
  std::string model;
  std::vector<std::string> data;  // Files and folders, read in this order.
  std::string output;             // Empty for standard output.
  int threads = 0;                // 0 for one per core.
  // At most one of these, instead of predictions.
  bool raw = false;            // The sums of the trees' leaves.
  bool contributions = false;  // Those sums divided among the features: SHAP values.
};

// Writes a CSV with a header and a line per row. An output file appears only if all goes well.
absl::Status RunPredict(const PredictArguments& arguments);

}  // namespace muster
