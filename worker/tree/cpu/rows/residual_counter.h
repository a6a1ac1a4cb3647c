#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "worker/tree/cpu/rows/gradients.h"
#include "worker/tree/cpu/rows/row_partition.h"
#include "worker/tree/residuals.h"

namespace muster {

// Kernels::CountResiduals. Each leaf's rows are copied together once, and each count then drops
// those that can no longer matter.
class ResidualCounter {
 public:
  void Collect(const RowPartition& partition, std::span<const LeafPart> parts, size_t leaves,
               const double* labels, const double* scores);
  // Unless `weighted`, all rows have the same hessian.
  void Count(std::span<const KeyPrefixes> leaves, int bytes_known, RowValues values, bool weighted,
             KeyCounts* counts);

 private:
  struct Residual {
    uint32_t key;
    uint32_t row;
  };

  template <typename WeightOf>
  static void CountLeaf(std::span<Residual>& residuals, KeyPrefixes prefixes, int bytes_known,
                        WeightOf weight_of, KeyCounts& counts);

  std::vector<std::vector<uint32_t>> keys_;  // A thread's room for one segment.
  std::vector<Residual> residuals_;
  std::vector<std::span<Residual>> by_leaf_;
};

}  // namespace muster
