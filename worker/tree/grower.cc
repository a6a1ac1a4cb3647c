#include "worker/tree/grower.h"

#include <algorithm>

#include "common/status.h"
#include "worker/comm/best_records.h"

namespace muster {
namespace {

template <typename T>
absl::Status AllocateArray(Kernels& kernels, size_t count, T*& array) {
  MUSTER_ASSIGN_OR_RETURN(void* memory, kernels.Allocate(count * sizeof(T)));
  array = static_cast<T*>(memory);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Grower> Grower::Create(const Parts& parts) {
  Grower grower(parts);
  MUSTER_RETURN_IF_ERROR(grower.AllocateBuffers());
  return grower;
}

absl::Status Grower::AllocateBuffers() {
  const TrainParams& params = parts_.params;
  const size_t block = parts_.layout.block_size();
  const int owners = parts_.layout.owners();
  // An expanded node needs two blocks of the pool and, between row blocks, room to exchange two.
  const int exchange_blocks = owners > 1 ? 2 * (owners + 1) : 0;
  const double affordable =
      params.histogram_pool_size < 0
          ? 0x1p30
          : std::min(0x1p30, params.histogram_pool_size * 0x1p20 / (block * sizeof(GradientSum)));
  const int budget = static_cast<int>(affordable);
  max_width_ = std::clamp(budget / (2 + 2 * exchange_blocks), 1,
                          std::min(kMaxRoundWidth, params.num_leaves / 2));
  const int pool_blocks = std::clamp(budget - max_width_ * exchange_blocks, 2 * max_width_,
                                     params.num_leaves + max_width_);

  Kernels& kernels = parts_.kernels;
  const size_t nodes = 2 * max_width_;
  GradientSum* pool = nullptr;
  MUSTER_RETURN_IF_ERROR(Annotate(AllocateArray(kernels, pool_blocks * block, pool),
                                  "lower histogram_pool_size or num_leaves"));
  pool_ = HistogramPool(pool, pool_blocks, block);
  if (owners > 1) {
    MUSTER_RETURN_IF_ERROR(AllocateArray(kernels, owners * nodes * block, outgoing_));
    MUSTER_RETURN_IF_ERROR(AllocateArray(kernels, nodes * block, incoming_));
  }
  MUSTER_RETURN_IF_ERROR(AllocateArray(kernels, 1, exponents_));
  MUSTER_RETURN_IF_ERROR(AllocateArray(kernels, nodes, own_splits_));
  MUSTER_RETURN_IF_ERROR(AllocateArray(kernels, parts_.world.size() * nodes, all_splits_));
  MUSTER_RETURN_IF_ERROR(AllocateArray(kernels, params.num_leaves, leaf_rows_));
  return kernels.ReserveDownload(
      std::max({sizeof(ExponentCounts), parts_.world.size() * nodes * sizeof(SplitRecord),
                params.num_leaves * sizeof(int64_t)}));
}

absl::StatusOr<GrownTree> Grower::Grow() {
  MUSTER_ASSIGN_OR_RETURN(const FixedPointScale scale, ComputeGradients());
  const LeafFormulas formulas(parts_.params.split, scale);
  parts_.kernels.StartTree(scale);
  pool_.Clear();

  // Rounds are cheapest where no network or GPU is waited for.
  const int caution = parts_.world.size() == 1 && parts_.world.memory() == Memory::kHost ? 4 : 2;
  SplitTree tree(parts_.params.num_leaves);
  std::vector<Search> searches = {{.built = 0}};
  while (true) {
    MUSTER_RETURN_IF_ERROR(SearchNodes(tree, formulas, searches));
    const SplitTree::Round round = tree.PlanRound(max_width_, caution);
    if (round.nodes.empty()) break;
    searches = ExpandNodes(tree, round);
  }

  GrownTree grown(tree, formulas, parts_.features, parts_.params.learning_rate);
  MUSTER_RETURN_IF_ERROR(AddToScores(tree, grown));
  return grown;
}

absl::StatusOr<FixedPointScale> Grower::ComputeGradients() {
  parts_.kernels.ComputeGradients(exponents_);
  MUSTER_ASSIGN_OR_RETURN(const void* counts,
                          SumOverRowBlocks(exponents_, sizeof(ExponentCounts) / sizeof(int64_t)));
  return ChooseScale(*static_cast<const ExponentCounts*>(counts));
}

std::vector<Grower::Search> Grower::ExpandNodes(SplitTree& tree, const SplitTree::Round& round) {
  const int max_depth = parts_.params.max_depth;
  std::vector<RowSplit> splits;
  std::vector<Search> searches;
  for (const int node : round.nodes) {
    const int left = tree.Expand(node);
    const SplitRecord& split = tree.node(node).split;
    splits.push_back(MakeRowSplit(node, left, split, parts_.features));

    GradientSum* parent = pool_.Take(node);
    if (round.last || (max_depth > 0 && tree.node(left).depth >= max_depth)) {
      if (parent != nullptr) pool_.Release(parent);
    } else if (parent == nullptr) {
      searches.push_back({.built = left});
      searches.push_back({.built = left + 1});
    } else if (split.left.hessian <= split.right.hessian) {
      searches.push_back({left, left + 1, parent});
    } else {
      searches.push_back({left + 1, left, parent});
    }
  }
  parts_.kernels.SplitRows(splits);
  return searches;
}

absl::Status Grower::SearchNodes(SplitTree& tree, const LeafFormulas& formulas,
                                 std::span<const Search> searches) {
  if (searches.empty()) return Wait();
  Kernels& kernels = parts_.kernels;
  const size_t block = parts_.layout.block_size();
  const bool exchange = parts_.rows.size() > 1;

  std::vector<BuildJob> builds;
  std::vector<SearchJob> jobs;
  std::vector<int> nodes;
  for (const Search& search : searches) {
    GradientSum* histogram = pool_.Acquire();
    const size_t place = builds.size() * block;
    const GradientSum* summed = exchange ? incoming_ + place : histogram;
    builds.push_back({search.built, exchange ? outgoing_ + place : histogram});
    jobs.push_back({summed, nullptr, histogram});
    nodes.push_back(search.built);
    if (search.parent != nullptr) {
      jobs.push_back({search.parent, summed, search.parent});
      nodes.push_back(search.sibling);
    }
  }

  const size_t owner_stride = builds.size() * block;
  kernels.BuildHistograms(builds, owner_stride);
  if (exchange) {
    const std::vector<size_t> counts(parts_.rows.size(), 2 * owner_stride);
    MUSTER_RETURN_IF_ERROR(parts_.rows.ReduceScatter(outgoing_, incoming_, counts, DataType::kInt64,
                                                     ReduceOp::kSum, kernels.stream()));
  }
  kernels.FindSplits(jobs, own_splits_);
  MUSTER_ASSIGN_OR_RETURN(const std::vector<SplitRecord> best, ReduceSplits(jobs.size()));

  for (size_t i = 0; i < jobs.size(); ++i) {
    if (formulas.WorthMaking(best[i])) {
      const double gain = formulas.Gain(best[i]);
      tree.SetSplit(nodes[i], best[i], gain);
      pool_.Keep(nodes[i], gain, jobs[i].histogram);
    } else {
      pool_.Release(jobs[i].histogram);
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<SplitRecord>> Grower::ReduceSplits(size_t nodes) {
  const int ranks = parts_.world.size();
  MUSTER_RETURN_IF_ERROR(
      GatherRecords(parts_.world, own_splits_, all_splits_, nodes, parts_.kernels.stream()));
  const void* all = parts_.kernels.Download(all_splits_, ranks * nodes * sizeof(SplitRecord));
  MUSTER_RETURN_IF_ERROR(Wait());
  return ChooseBestRecords(static_cast<const SplitRecord*>(all), nodes, ranks,
                           [](const SplitRecord& a, const SplitRecord& b) { return a.Beats(b); });
}

absl::Status Grower::AddToScores(const SplitTree& tree, GrownTree& grown) {
  // Rows of a node that was expanded in vain belong to the leaf that it or its ancestor became.
  std::vector<LeafPart> parts;
  for (std::vector<LeafPart> open = grown.leaves(); !open.empty();) {
    const LeafPart part = open.back();
    open.pop_back();
    if (const SplitTree::Node& node = tree.node(part.node); node.expanded()) {
      open.push_back({node.left_child, part.leaf, part.value});
      open.push_back({node.left_child + 1, part.leaf, part.value});
    } else {
      parts.push_back(part);
    }
  }
  const size_t leaves = grown.leaves().size();
  parts_.kernels.FinishTree(parts, static_cast<int>(leaves), leaf_rows_);
  MUSTER_ASSIGN_OR_RETURN(const void* rows, SumOverRowBlocks(leaf_rows_, leaves));
  grown.SetLeafRows({static_cast<const int64_t*>(rows), leaves});
  return absl::OkStatus();
}

absl::StatusOr<const void*> Grower::SumOverRowBlocks(void* data, size_t count) {
  MUSTER_RETURN_IF_ERROR(parts_.rows.AllReduce(data, data, count, DataType::kInt64, ReduceOp::kSum,
                                               parts_.kernels.stream()));
  const void* sums = parts_.kernels.Download(data, count * sizeof(int64_t));
  MUSTER_RETURN_IF_ERROR(Wait());
  return sums;
}

absl::Status Grower::Wait() {
  MUSTER_RETURN_IF_ERROR(parts_.world.Wait(parts_.kernels.stream()));
  // The stream is idle by now, but an aborted collective also ends: only its communicator knows.
  MUSTER_RETURN_IF_ERROR(parts_.rows.Wait(parts_.kernels.stream()));
  return parts_.kernels.status();
}

}  // namespace muster
