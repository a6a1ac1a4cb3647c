#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "worker/tree/cpu/gradients.h"
#include "worker/tree/cpu/row_partition.h"
#include "worker/tree/residuals.h"

namespace muster {

// Kernels::CountResiduals. Each leaf's rows are copied together once, and each count then drops
// those that can no longer matter.
class ResidualCounter {
 public:
  void Collect(const RowPartition& partition, std::span<const LeafPart> parts, size_t leaves,
               const double* labels, const double* scores, RowValues values);
  void Count(std::span<const KeyPrefixes> leaves, int bytes_known, KeyCounts* counts);

 private:
  struct Residual {
    int64_t weight;
    uint32_t key;
  };

  static void Measure(const double* labels, const double* scores, RowValues values,
                      std::span<Residual> out);

  std::vector<std::vector<Residual>> segments_;  // A thread's room for one.
  std::vector<Residual> residuals_;
  std::vector<std::span<Residual>> by_leaf_;
};

}  // namespace muster
