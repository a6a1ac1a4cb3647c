// The `pandas_categorical` line, where LightGBM's Python package keeps a JSON list of categories
// for each column of a data frame that has the type `category`.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "worker/tree/model/model.h"

namespace muster {

// A list for each feature that has a dictionary, of the values that pandas reads its cells as.
std::string FormatPandasCategories(const TableSchema& schema);

// The encodings of a model that LightGBM trained. The line does not say which features its lists
// are for, so they are matched to the features' ranges and to `categorical`, the features that were
// declared so. UNIMPLEMENTED if that leaves a doubt.
absl::StatusOr<std::vector<FeatureEncoding>> ParsePandasCategories(
    std::string_view json, const std::vector<Model::Range>& ranges,
    const std::vector<bool>& categorical);

}  // namespace muster
