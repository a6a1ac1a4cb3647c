// How a tensor is cut into slices over a device matrix.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "common/device_matrix.h"
#include "common/nested_shape.h"

namespace muster {

// The indices [begin, end) of one tensor dimension.
struct IndexRange {
  int64_t begin = 0;
  int64_t end = 0;

  bool operator==(const IndexRange&) const = default;
};

// For each tensor dimension, the mesh axes that split it: counted from the right, outermost first.
class TensorMap {
 public:
  // From a leaf such as [-1, 0], or from a list with a leaf per dimension such as [[2], [1, 0]].
  static absl::StatusOr<TensorMap> Create(const NestedShape& entries);
  // From either printed form; the outer brackets are optional. An axis of `mesh` may be named.
  static absl::StatusOr<TensorMap> Parse(std::string_view text, const DeviceMatrix& mesh);

  const std::vector<std::vector<int>>& dimensions() const { return dimensions_; }
  // Every entry in order, as DeviceMatrix takes them: [[2], [1, 0]] gives [2, 1, 0].
  std::vector<int> Flatten() const;
  // Nested only if some dimension is split over several axes.
  std::string ToString() const;

  // The tensor's shape with one dimension for each entry of Flatten(). On mesh 8x2x4,
  // [[2], [1, 0]] turns [512, 1024] into [512, 2, 512].
  absl::StatusOr<std::vector<int64_t>> FlattenTensor(const DeviceMatrix& mesh,
                                                     std::span<const int64_t> tensor) const;
  // The part of the tensor that `rank` holds.
  absl::StatusOr<std::vector<IndexRange>> Slice(const DeviceMatrix& mesh, int rank,
                                                std::span<const int64_t> tensor) const;

 private:
  // The map must have the tensor's dimensions, use no axis twice, and split each one evenly.
  absl::Status CheckFits(const DeviceMatrix& mesh, std::span<const int64_t> tensor) const;

  std::vector<std::vector<int>> dimensions_;
};

}  // namespace muster
