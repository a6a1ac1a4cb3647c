#pragma once

#include <cstdint>
#include <span>

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include "worker/comm/communicator.h"

namespace muster {

// Writes the values of rows `first` to first + values.size() - 1. Called from several threads.
using RowValuesFunction = absl::FunctionRef<void(int64_t first, std::span<double> values)>;

// The weighted mean over the rows of every rank of a host communicator, the same however they are
// shared out. `weights` may be empty. NaN if the weights sum to zero.
absl::StatusOr<double> WeightedMean(int64_t rows, std::span<const double> weights,
                                    Communicator& ranks, RowValuesFunction values_of);

}  // namespace muster
