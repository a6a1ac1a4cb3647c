// What the loader inferred, in words.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "worker/data/bins/feature_plan.h"
#include "worker/data/dataset.h"
#include "worker/data/loader/queries.h"

namespace muster {

// Lines on the features and classes. Each is short however many of them there are.
std::vector<std::string> DescribeFeatures(const TableSchema& schema,
                                          std::span<const FeaturePlan> plans);
std::string DescribeClasses(std::span<const std::string> classes);

std::string DescribeSet(const Table& table, const std::optional<Queries>& queries,
                        bool has_weight_files, bool has_init_files);

}  // namespace muster
