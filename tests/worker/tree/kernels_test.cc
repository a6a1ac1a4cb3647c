// Each CUDA kernel against the CPU's: on the host executor, and on a GPU if there is one.

#include <cstring>
#include <numeric>
#include <utility>
#include <vector>

#include <gtest/gtest.h>

#include "tests/worker/tree/host_gpu.h"
#include "tests/worker/tree/random_problem.h"
#include "worker/comm/open.h"
#include "worker/tree/cpu/cpu_kernels.h"
#include "worker/tree/cuda/cuda_kernels.h"
#include "worker/tree/cuda/gpu_arrays.h"
#include "worker/tree/host_block.h"

namespace muster {
namespace {

// Everything that the kernels write while growing two levels of a tree, as words.
struct Outputs {
  std::vector<int64_t> exponents;
  std::vector<int64_t> root_histogram;
  std::vector<int64_t> root_split;
  std::vector<int64_t> child_histogram;
  std::vector<int64_t> sibling_histogram;
  std::vector<int64_t> child_splits;
  std::vector<int64_t> residuals;
  std::vector<int64_t> leaf_rows;
  std::vector<int64_t> next_histogram;
};

class Exercise {
 public:
  Exercise(const Problem& problem, Gpu* gpu)
      : problem_(problem),
        on_gpu_(gpu != nullptr),
        layout_(problem.data.features, problem.params.monotone_constraints, {}) {
    const Shard& rows = problem.data.train;
    const KernelInputs inputs{rows,
                              rows.weights,
                              problem.data.features,
                              layout_,
                              problem.params.loss,
                              /*max_leaves=*/2,
                              /*max_round_width=*/1};
    kernels_ =
        gpu != nullptr ? MakeCudaKernels(inputs, *gpu, mesh_) : MakeCpuKernels(inputs).value();
    free_ = static_cast<std::byte*>(kernels_->Allocate(16 << 20, 16 << 20).value());
    blocks_ = New<GradientSum>(3 * layout_.block_size());
    splits_ = New<SplitChoice>(2);
  }

  Outputs Run() {
    Outputs out;
    const size_t block = layout_.block_size();
    const Draw bag = Draw::WithChance(1, problem_.params.sampling.bagging_fraction);
    out.root_histogram = StartTree(bag, out.exponents);
    out.root_split = Read(splits_, 1);
    SplitChoice choice;
    std::memcpy(static_cast<void*>(&choice), out.root_split.data(), sizeof(choice));
    const int feature = choice.split.feature;
    const BinnedTree tree{
        {{0, 1, feature, BinRule::Of(choice, problem_.data.features.at(feature))}},
        {{1, 0, -0.5}, {2, 1, 0.125}}};

    kernels_->SplitRows(tree.splits);
    kernels_->BuildHistograms({{{2, blocks_ + block}}}, 0);
    GradientSum* const child = blocks_ + (on_gpu_ ? 2 : 1) * block;
    kernels_->FindSplits({{{blocks_ + block, nullptr, child}, {blocks_, blocks_ + block, blocks_}}},
                         formulas(), splits_);
    out.child_histogram = ReadHistogram(child);
    out.sibling_histogram = ReadHistogram(blocks_);
    out.child_splits = Read(splits_, 2);

    if (problem_.params.loss.has_quantile_leaves()) {
      auto* residuals = New<KeyCounts>(2);
      kernels_->CountResiduals(tree.leaves, std::vector<KeyPrefixes>(2), 0, residuals);
      out.residuals = Read(residuals, 2);
    }
    kernels_->AddLeaves(tree.leaves);
    out.leaf_rows = {kernels_->CountRows(1), kernels_->CountRows(2)};
    kernels_->AddTree(0, tree,
                      bag.is_everything() ? Kernels::Rows::kAll : Kernels::Rows::kOutOfBag);
    std::vector<int64_t> next_exponents;
    out.next_histogram = StartTree({}, next_exponents);
    return out;
  }

 private:
  template <typename T>
  T* New(size_t count) {
    return reinterpret_cast<T*>(std::exchange(free_, free_ + count * sizeof(T)));
  }

  // No node is too small for these, so every histogram is completed.
  LeafFormulas formulas() const {
    return {{.min_data_in_leaf = 0, .min_data_per_group = 5},
            scale_,
            !problem_.params.monotone_constraints.empty()};
  }

  template <typename T>
  std::vector<int64_t> Read(const T* data, size_t count) {
    const auto* words =
        static_cast<const int64_t*>(kernels_->Download(data, count * sizeof(T)).value());
    return {words, words + count * sizeof(T) / sizeof(int64_t)};
  }

  std::vector<int64_t> ReadHistogram(const GradientSum* block) {
    if (on_gpu_) return Read(block, layout_.block_size());
    std::vector<int64_t> words = {RowsOfBlock(block), 0};
    VisitSums(block, [&](const auto* sums) {
      for (size_t i = 1; i < layout_.block_size(); ++i) {
        words.insert(words.end(), {Unpack(sums[i]).gradient, Unpack(sums[i]).hessian});
      }
    });
    return words;
  }

  // Returns the root's histogram.
  std::vector<int64_t> StartTree(const Draw& bag, std::vector<int64_t>& exponents) {
    auto* counts = New<ExponentCounts>(1);
    kernels_->ComputeGradients(0, counts);
    exponents = Read(counts, 1);
    ExponentCounts host_counts;
    std::memcpy(&host_counts, exponents.data(), sizeof(host_counts));
    scale_ = ChooseScale(host_counts).value();
    kernels_->StartTree(scale_, bag);
    kernels_->BuildHistograms({{{0, blocks_}}}, 0);
    kernels_->FindSplits({{{blocks_, nullptr, blocks_}}}, formulas(), splits_);
    return ReadHistogram(blocks_);
  }

  const Problem& problem_;
  bool on_gpu_;
  const std::unique_ptr<Communicator> alone_ = MakeSoloCommunicator();
  const TrainingMesh mesh_{*alone_, *alone_, *alone_};
  HistogramLayout layout_;
  std::unique_ptr<Kernels> kernels_;
  std::byte* free_;
  GradientSum* blocks_;
  SplitChoice* splits_;
  FixedPointScale scale_;
};

void ExpectTheCpusOutputs(Gpu& gpu, int64_t most_rows) {
  for (uint32_t seed = 0; seed < 30; ++seed) {
    SCOPED_TRACE(seed);
    const Problem problem =
        RandomProblem(seed, most_rows >> (seed % 6), 8 + 21 * (seed % 5), Variety::kEverything);
    const Outputs cpu = Exercise(problem, nullptr).Run();
    const Outputs cuda = Exercise(problem, &gpu).Run();
    ASSERT_EQ(cuda.exponents, cpu.exponents) << "gradients";
    ASSERT_EQ(cuda.root_histogram, cpu.root_histogram) << "histograms";
    ASSERT_EQ(cuda.root_split, cpu.root_split) << "split search";
    ASSERT_EQ(cuda.child_histogram, cpu.child_histogram) << "partition";
    ASSERT_EQ(cuda.sibling_histogram, cpu.sibling_histogram) << "subtraction";
    ASSERT_EQ(cuda.child_splits, cpu.child_splits) << "split search";
    ASSERT_EQ(cuda.residuals, cpu.residuals) << "residuals";
    ASSERT_EQ(cuda.leaf_rows, cpu.leaf_rows) << "leaf counts";
    ASSERT_EQ(cuda.next_histogram, cpu.next_histogram) << "scores";
  }
}

TEST(GpuArrays, JoinPiecesAcrossTheChunksThatTheyTravelIn) {
  std::vector<uint32_t> numbers(3 << 20);
  std::iota(numbers.begin(), numbers.end(), 0);
  const auto all = std::as_bytes(std::span(numbers));
  const std::shared_ptr<Gpu> gpu = MakeHostGpu();
  GpuArrays arrays(*gpu);
  auto* copy = arrays.New<uint32_t>(numbers.size());
  arrays.WritePieces(
      copy, {{{}, all.first(5), {}, all.subspan(5, 9 << 20), all.subspan(5 + (9 << 20)), {}}});
  EXPECT_EQ(std::memcmp(copy, all.data(), all.size()), 0);
}

TEST(CudaKernels, MatchTheCpuOnTheHostExecutor) { ExpectTheCpusOutputs(*MakeHostGpu(), 20000); }

TEST(CudaKernels, MatchTheCpuOnAGpu) {
  if (CountGpus() == 0) GTEST_SKIP() << "no GPU";
  ExpectTheCpusOutputs(*OpenGpu(0).value(), 200000);
}

}  // namespace
}  // namespace muster
