#pragma once

#include <cstdint>
#include <variant>

#include "worker/tree/cuda/kernels/copy.h"
#include "worker/tree/cuda/kernels/gradients.h"
#include "worker/tree/cuda/kernels/histograms.h"
#include "worker/tree/cuda/kernels/leaves.h"
#include "worker/tree/cuda/kernels/metrics.h"
#include "worker/tree/cuda/kernels/partition.h"
#include "worker/tree/cuda/kernels/search.h"

namespace muster {

using AnyKernel =
    std::variant<CopyKernel, TransposeKernel, RankKernel, GradientKernel, PartitionKernel,
                 ClearHistogramsKernel, AddRowsKernel<DenseTiles>, AddRowsKernel<ListedTiles>,
                 SumRowsKernel, DefaultBinsKernel, SearchKernel<SearchedBins::kUpToByte>,
                 SearchKernel<SearchedBins::kOverByte>, SearchKernel<SearchedBins::kCategories>,
                 ChooseFeatureKernel, CountResidualsKernel, MarkLeavesKernel, AddMarkedKernel,
                 WalkTreeKernel, SumKernel<RowTerm>, OrderLabelsKernel, SumKernel<QueryTerm>,
                 ScoreKeysKernel, SumKernel<PositiveTerm>>;

struct KernelLaunch {
  AnyKernel kernel;
  uint32_t blocks;
};

}  // namespace muster
