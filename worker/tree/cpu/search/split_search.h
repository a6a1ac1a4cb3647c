#pragma once

#include <span>
#include <vector>

#include "worker/tree/histogram_layout.h"
#include "worker/tree/kernels.h"

namespace muster {

// Kernels::FindSplits, in parts that may be done in any order and on any of the caller's threads.
class SplitSearch {
 public:
  // The histograms have their row counts by now. The arguments outlive the object.
  SplitSearch(std::span<const SearchJob> jobs, const HistogramLayout& layout,
              const LeafFormulas& formulas, const FixedPointScale& scale);

  // Searches some features of a built node, counted among those alone, and of its sibling.
  void Search(int built, std::span<const FeatureSlot> slots, int thread);
  void Finish(SplitChoice* best) const;

 private:
  std::span<const SearchJob> jobs_;
  const HistogramLayout& layout_;
  const LeafFormulas& formulas_;
  const FixedPointScale& scale_;
  std::vector<size_t> first_jobs_;  // By built node, and then the end.
  std::vector<SplitRecord> found_;  // By thread, then job.
};

// All of it at once.
void SearchSplits(std::span<const SearchJob> jobs, const HistogramLayout& layout,
                  const LeafFormulas& formulas, const FixedPointScale& scale, SplitChoice* best);

}  // namespace muster
