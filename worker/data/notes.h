// What the loader inferred, in words.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "worker/data/bins/feature_plan.h"
#include "worker/data/dataset.h"

namespace muster {

// Lines on the features and classes. Each is short however many of them there are.
std::vector<std::string> DescribeFeatures(const TableSchema& schema,
                                          std::span<const FeaturePlan> plans);
std::string DescribeClasses(std::span<const std::string> classes);

}  // namespace muster
