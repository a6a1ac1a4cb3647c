#include "worker/tree/grow/grower.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <type_traits>

#include "common/status.h"
#include "worker/comm/best_records.h"
#include "worker/tree/grow/caution.h"
#include "worker/tree/grow/leaf_quantiles.h"

namespace muster {
namespace {

// A GPU exchanges a round's histograms in up to this many chunks, each beside the building of the
// next. A smaller chunk would spend more on latency than the overlap saves.
constexpr size_t kMaxChunks = 4;
constexpr size_t kLeastChunkBytes = 2 << 20;

}  // namespace

absl::StatusOr<Grower> Grower::Create(const Parts& parts) {
  Grower grower(parts);
  MUSTER_RETURN_IF_ERROR(grower.AllocateBuffers());
  MUSTER_ASSIGN_OR_RETURN(grower.caution_, ChooseCaution(parts.device.mesh, parts.on_gpu));
  return grower;
}

absl::Status Grower::AllocateBuffers() {
  const TrainingMesh& mesh = parts_.device.mesh;
  const size_t block = parts_.layout.capacity();
  const size_t nodes = 2 * parts_.plan.max_width;
  const bool packs = mesh.rows.size() > 1 && !parts_.on_gpu;
  const size_t exchanged = mesh.rows.size() > 1 ? (packs ? nodes / 2 : nodes) * block : 0;
  const size_t words = packs ? PackedExchange::BufferWords(parts_.layout, nodes / 2) : 0;
  const size_t renewed = parts_.params.loss.has_quantile_leaves() ? parts_.params.num_leaves : 0;
  GradientSum* pool = nullptr;
  uint64_t* messages = nullptr;
  const auto for_each_array = [&](auto visit) {
    visit(pool, parts_.plan.pool_blocks * block);
    visit(outgoing_, mesh.rows.size() * exchanged);
    visit(incoming_, packs ? 0 : exchanged);
    visit(exponents_, 1);
    visit(own_splits_, nodes);
    visit(all_splits_, mesh.world.size() * nodes);
    visit(key_counts_, renewed);
    visit(messages, words);
  };
  size_t bytes = 0;
  for_each_array([&](auto* array, size_t count) { bytes += count * sizeof(*array); });
  const absl::StatusOr<void*> memory = parts_.device.kernels.Allocate(
      bytes, std::max({sizeof(ExponentCounts), mesh.world.size() * nodes * sizeof(SplitChoice),
                       renewed * sizeof(KeyCounts)}));
  if (absl::IsResourceExhausted(memory.status())) {
    return Error(absl::StatusCode::kResourceExhausted,
                 "%s: use more workers, or lower histogram_pool_size (%d MiB are histograms)",
                 memory.status().message(),
                 parts_.plan.total_blocks * block * sizeof(GradientSum) >> 20);
  }
  MUSTER_RETURN_IF_ERROR(memory.status());
  void* next = *memory;
  for_each_array([&]<typename T>(T*& array, size_t count) {
    static_assert(sizeof(T) % alignof(GradientSum) == 0 || std::is_same_v<T, uint64_t>);  // Last.
    array = static_cast<T*>(next);
    next = array + count;
  });
  pool_ = HistogramPool(pool, parts_.plan.pool_blocks, block);
  if (packs) packed_.emplace(mesh.rows, parts_.layout, std::span(messages, words));
  return absl::OkStatus();
}

Draw Grower::BagOf(int round) const {
  const SamplingParams& sampling = parts_.params.sampling;
  if (sampling.bagging_freq <= 0) return {};
  return Draw::WithChance(Hash(sampling.bagging_seed, round / sampling.bagging_freq),
                          sampling.bagging_fraction);
}

absl::StatusOr<Tree> Grower::Grow(int round, int output) {
  const TrainParams& params = parts_.params;
  const uint64_t key = Hash(Hash(params.sampling.feature_fraction_seed, round), output);
  std::vector<int> features = ChooseFeatures(key);
  MUSTER_RETURN_IF_ERROR(StartTree(output, BagOf(round)));
  Growth growth{SplitTree(params.num_leaves),
                LeafFormulas(params.split, scale_, !params.monotone_constraints.empty()), key,
                std::move(features)};

  std::vector<Search> searches = {{.built = 0}};
  while (true) {
    MUSTER_RETURN_IF_ERROR(SearchNodes(growth, searches));
    const SplitTree::Round next = growth.tree.PlanRound(parts_.plan.max_width, caution_);
    if (next.nodes.empty()) return FinishTree(growth);
    // No more leaves than this can still be split. Using the others' blocks again spares the cache.
    pool_.KeepAtMost(params.num_leaves - 1 - static_cast<int>(growth.tree.steps().size()));
    searches = ExpandNodes(growth, next);
  }
}

absl::StatusOr<double> Grower::QuantileOfAllRows() {
  MUSTER_RETURN_IF_ERROR(StartTree(/*output=*/0, /*bag=*/{}));
  MUSTER_RETURN_IF_ERROR(parts_.device.Wait());
  const LeafPart root{};
  MUSTER_ASSIGN_OR_RETURN(const std::vector<double> quantiles, Quantiles({&root, 1}, 1));
  return quantiles[0];
}

std::vector<int> Grower::ChooseFeatures(uint64_t key) {
  const SamplingParams& sampling = parts_.params.sampling;
  const std::span<const int> usable = parts_.layout.usable();
  const Draw draw = Draw::Share(key, usable, sampling.feature_fraction);
  if (!draw.is_everything()) parts_.layout.ChooseFeatures(draw);
  std::vector<int> chosen;
  if (sampling.feature_fraction_bynode < 1) {
    std::ranges::copy_if(usable, std::back_inserter(chosen), [&](int f) { return draw.Has(f); });
  }
  return chosen;
}

absl::Status Grower::StartTree(int output, const Draw& bag) {
  parts_.device.kernels.ComputeGradients(output, exponents_);
  MUSTER_ASSIGN_OR_RETURN(const ExponentCounts* counts,
                          parts_.device.SumOverRowBlocks(exponents_, 1));
  MUSTER_ASSIGN_OR_RETURN(scale_, ChooseScale(*counts));
  parts_.device.kernels.StartTree(scale_, bag);
  pool_.Clear();
  return absl::OkStatus();
}

std::vector<Grower::Search> Grower::ExpandNodes(Growth& growth, const SplitTree::Round& round) {
  const TrainParams& params = parts_.params;
  SplitTree& tree = growth.tree;
  std::vector<RowSplit> splits;
  std::vector<Search> searches;
  splits.reserve(round.nodes.size());
  for (const int node : round.nodes) {
    const SplitChoice choice = tree.node(node).choice;
    const SplitRecord& split = choice.split;
    const int left = tree.Expand(
        node, growth.formulas,
        params.monotone_constraints.empty() ? 0 : params.monotone_constraints[split.feature]);
    splits.push_back(
        {node, left, split.feature, BinRule::Of(choice, parts_.features[split.feature])});

    GradientSum* parent = pool_.Take(node);
    if (round.last || (params.max_depth > 0 && tree.node(left).depth >= params.max_depth)) {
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
  parts_.device.kernels.SplitRows(splits);
  return searches;
}

absl::Status Grower::SearchNodes(Growth& growth, std::span<const Search> searches) {
  const MeshDevice& device = parts_.device;
  if (searches.empty()) return device.Wait();
  const size_t block = parts_.layout.block_size();
  const bool between_gpus = device.mesh.rows.size() > 1 && parts_.on_gpu;
  ++rounds_;

  std::vector<BuildJob> builds;
  std::vector<SearchJob> jobs;
  std::vector<int> nodes;
  jobs.reserve(2 * searches.size());
  const auto add_job = [&](int id, const GradientSum* source, const GradientSum* minus,
                           GradientSum* histogram) {
    const SplitTree::Node& node = growth.tree.node(id);
    jobs.push_back({source, minus, histogram, node.range,
                    Draw::Share(Hash(growth.key, ~node.path), growth.features,
                                parts_.params.sampling.feature_fraction_bynode)});
    nodes.push_back(id);
  };
  for (const Search& search : searches) {
    GradientSum* histogram = pool_.Acquire();
    const GradientSum* summed = between_gpus ? incoming_ + builds.size() * block : histogram;
    builds.push_back({search.built, histogram});
    add_job(search.built, summed, nullptr, histogram);
    if (search.parent != nullptr) add_job(search.sibling, search.parent, summed, search.parent);
  }

  if (between_gpus) {
    MUSTER_RETURN_IF_ERROR(ExchangeBetweenGpus(builds));
  } else if (packed_) {
    MUSTER_RETURN_IF_ERROR(ExchangeBetweenCpus(builds));
  } else {
    device.kernels.BuildHistograms(builds, /*owner_stride=*/0);
  }
  device.kernels.FindSplits(jobs, growth.formulas, own_splits_);
  MUSTER_ASSIGN_OR_RETURN(const std::vector<SplitChoice> best, ReduceSplits(jobs.size()));

  for (size_t i = 0; i < jobs.size(); ++i) {
    if (growth.formulas.WorthMaking(best[i].split)) {
      const double gain = growth.formulas.Gain(best[i].split);
      growth.tree.SetSplit(nodes[i], best[i], gain);
      pool_.Keep(nodes[i], gain, jobs[i].histogram);
    } else {
      pool_.Release(jobs[i].histogram);
    }
  }
  return absl::OkStatus();
}

void Grower::BuildForOwners(std::span<const BuildJob> builds, GradientSum* outgoing) {
  const size_t block = parts_.layout.block_size();
  std::vector<BuildJob> jobs(builds.begin(), builds.end());
  for (size_t i = 0; i < jobs.size(); ++i) jobs[i].blocks = outgoing + i * block;
  parts_.device.kernels.BuildHistograms(jobs, jobs.size() * block);
}

absl::Status Grower::ExchangeBetweenCpus(std::span<const BuildJob> builds) {
  const auto build = [&](std::span<const BuildJob> some) {
    BuildForOwners(some, outgoing_);
    return outgoing_;
  };
  // A round builds more nodes than it expands only after evictions.
  while (!builds.empty()) {
    const std::span some = builds.first(std::min<size_t>(builds.size(), parts_.plan.max_width));
    MUSTER_RETURN_IF_ERROR(packed_->Sum(some, build, scale_.rows_in_31_bits));
    builds = builds.subspan(some.size());
  }
  return absl::OkStatus();
}

absl::Status Grower::ExchangeBetweenGpus(std::span<const BuildJob> builds) {
  const MeshDevice& device = parts_.device;
  const size_t block = parts_.layout.block_size();
  const size_t owners = device.mesh.rows.size();
  const size_t bytes = builds.size() * owners * block * sizeof(GradientSum);
  const size_t chunks =
      std::clamp<size_t>(bytes / kLeastChunkBytes, 1, std::min(kMaxChunks, builds.size()));
  for (size_t chunk = 0; chunk < chunks; ++chunk) {
    const size_t first = chunk * builds.size() / chunks;
    const std::span some = builds.subspan(first, (chunk + 1) * builds.size() / chunks - first);
    GradientSum* outgoing = outgoing_ + first * owners * block;
    BuildForOwners(some, outgoing);
    MUSTER_ASSIGN_OR_RETURN(Stream stream,
                            device.kernels.ReadyStream(chunk + 1 < chunks ? Kernels::Lane::kBeside
                                                                          : Kernels::Lane::kMain));
    const std::vector<size_t> counts(owners, 2 * some.size() * block);
    MUSTER_RETURN_IF_ERROR(device.mesh.rows.ReduceScatter(
        outgoing, incoming_ + first * block, counts, DataType::kInt64, ReduceOp::kSum, stream));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<SplitChoice>> Grower::ReduceSplits(size_t nodes) {
  const MeshDevice& device = parts_.device;
  const int ranks = device.mesh.world.size();
  if (ranks > 1) {
    MUSTER_ASSIGN_OR_RETURN(Stream stream, device.kernels.ReadyStream(Kernels::Lane::kMain));
    MUSTER_RETURN_IF_ERROR(
        GatherRecords(device.mesh.world, own_splits_, all_splits_, nodes, stream));
  }
  MUSTER_ASSIGN_OR_RETURN(const void* all,
                          device.kernels.Download(ranks > 1 ? all_splits_ : own_splits_,
                                                  ranks * nodes * sizeof(SplitChoice)));
  return ChooseBestRecords(
      static_cast<const SplitChoice*>(all), nodes, ranks,
      [](const SplitChoice& a, const SplitChoice& b) { return a.split.Beats(b.split); });
}

absl::StatusOr<Tree> Grower::FinishTree(const Growth& growth) {
  SettledTree settled(growth.tree, growth.formulas, parts_.features);
  const auto leaves = static_cast<int>(settled.tree.leaves.size());
  if (parts_.params.loss.has_quantile_leaves() && leaves > 1) {
    MUSTER_ASSIGN_OR_RETURN(const std::vector<double> values, Quantiles(settled.parts, leaves));
    for (int leaf = 0; leaf < leaves; ++leaf) settled.tree.leaves[leaf].value = values[leaf];
  }
  settled.Shrink(parts_.params.learning_rate);
  for (const Tree::Leaf& leaf : settled.tree.leaves) {
    if (std::abs(leaf.value) < 1e300) continue;
    return absl::OutOfRangeError(
        "a leaf's value overflowed: lower learning_rate or raise lambda_l2");
  }
  // The host sums the counts while the device updates its scores.
  const MeshDevice& device = parts_.device;
  device.kernels.AddLeaves(settled.parts);
  std::vector<int64_t> rows(leaves);
  if (device.mesh.place().feature_block == 0) {
    for (const LeafPart& part : settled.parts)
      rows[part.leaf] += device.kernels.CountRows(part.node);
  }
  MUSTER_RETURN_IF_ERROR(device.mesh.host_world.AllReduce(
      rows.data(), rows.data(), rows.size(), DataType::kInt64, ReduceOp::kSum, nullptr));
  settled.SetLeafRows(rows);
  return std::move(settled.tree);
}

absl::StatusOr<std::vector<double>> Grower::Quantiles(std::span<const LeafPart> parts, int leaves) {
  const int64_t row_weight = parts_.weighted ? 0 : QuantizeHessian<int64_t>(1, scale_.hessian);
  return FindLeafQuantiles(parts_.device,
                           {parts, leaves, parts_.params.loss.quantile(), row_weight, key_counts_});
}

}  // namespace muster
