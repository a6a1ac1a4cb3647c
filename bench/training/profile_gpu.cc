// Trains on GPU 0, and prints each kernel's time beside its floor: the fewest bytes that the
// finished trees ask of it, over the bandwidth of a large copy.
//
//   profile_gpu DATA NAME=VALUE...    The label is column 0.
#include <cuda_runtime_api.h>

#include <algorithm>
#include <iostream>
#include <map>
#include <string>
#include <vector>

#include <absl/strings/str_split.h>

#include "common/clock.h"
#include "common/status.h"
#include "worker/comm/open.h"
#include "worker/data/load.h"
#include "worker/tree/cuda/gpu.h"
#include "worker/tree/cuda/kernel_launch.h"
#include "worker/tree/cuda/open_gpu.h"
#include "worker/tree/train.h"

namespace muster {
namespace {

struct KernelTime {
  int launches = 0;
  double seconds = 0;
};

// Puts events round every launch. That keeps launches from overlapping, so the kernels' times can
// sum to more than a plain run takes.
class TimedGpu final : public Gpu {
 public:
  explicit TimedGpu(Gpu& gpu) : gpu_(gpu) {}

  int multiprocessors() const override { return gpu_.multiprocessors(); }
  size_t FreeBytes() override { return gpu_.FreeBytes(); }
  Stream stream() override { return gpu_.stream(); }
  absl::Status status() override { return gpu_.status(); }
  Stream ForkStream() override { return gpu_.ForkStream(); }
  void JoinStream() override { gpu_.JoinStream(); }
  absl::StatusOr<Buffer> Allocate(size_t bytes) override { return gpu_.Allocate(bytes); }
  absl::StatusOr<Buffer> AllocatePinned(size_t bytes) override {
    return gpu_.AllocatePinned(bytes);
  }
  void Copy(void* to, const void* from, size_t bytes) override { gpu_.Copy(to, from, bytes); }
  void Zero(void* data, size_t bytes) override { gpu_.Zero(data, bytes); }
  size_t SortScratchBytes(uint32_t count) override { return gpu_.SortScratchBytes(count); }
  void Sort(const WeightedSort& sort) override { gpu_.Sort(sort); }

  void Launch(const KernelLaunch& launch) override {
    Timing& timing = pending_.emplace_back();
    timing.name = std::visit([](const auto& kernel) { return +kernel.kName; }, launch.kernel);
    cudaEventCreate(&timing.start);
    cudaEventCreate(&timing.end);
    cudaEventRecord(timing.start, stream());
    gpu_.Launch(launch);
    cudaEventRecord(timing.end, stream());
  }

  void Synchronize() override {
    gpu_.Synchronize();
    ++waits;
    for (const Timing& timing : std::exchange(pending_, {})) {
      float milliseconds = 0;
      cudaEventElapsedTime(&milliseconds, timing.start, timing.end);
      cudaEventDestroy(timing.start);
      cudaEventDestroy(timing.end);
      ++kernels[timing.name].launches;
      kernels[timing.name].seconds += milliseconds / 1e3;
    }
  }

  std::map<std::string, KernelTime> kernels;
  int waits = 0;

 private:
  struct Timing {
    const char* name;
    cudaEvent_t start;
    cudaEvent_t end;
  };

  Gpu& gpu_;
  std::vector<Timing> pending_;
};

// Bytes read and written in a second.
absl::StatusOr<double> MeasureBandwidth(Gpu& gpu) {
  constexpr size_t kBytes = 1 << 30;
  MUSTER_ASSIGN_OR_RETURN(const Gpu::Buffer from, gpu.Allocate(kBytes));
  MUSTER_ASSIGN_OR_RETURN(const Gpu::Buffer to, gpu.Allocate(kBytes));
  double best = 0;
  for (int repeat = 0; repeat < 20; ++repeat) {
    const Instant start = Now();
    gpu.Copy(to.get(), from.get(), kBytes);
    gpu.Synchronize();
    best = std::max(best, 2 * kBytes / ToSeconds(Now() - start));
  }
  return best;
}

// By kernel, for a table of dense features. Splits that were tried in vain count for nothing.
std::map<std::string, double> LeastBytes(const Dataset& data, const Model& model) {
  const auto rows = static_cast<double>(data.train.num_rows);
  const auto features = static_cast<double>(data.features.size());
  double histogram = 0;
  for (const FeatureBins& bins : data.features) histogram += bins.num_bins() * sizeof(GradientSum);
  std::map<std::string, double> bytes = {{"transpose", 2 * rows * features}};
  for (const Tree& tree : model.trees) {
    bytes["gradients"] += 24 * rows;
    bytes["mark leaves"] += 6 * rows;
    bytes["add scores"] += 18 * rows;
    bytes["histograms"] += rows * (features + 8) + histogram;
    for (const Tree::Split& split : tree.splits) {
      bytes["partition"] += 9.0 * split.count;
      bytes["histograms"] +=
          std::min(tree.CountOf(split.left), tree.CountOf(split.right)) * (features + 12) +
          histogram;
      bytes["clear histograms"] += histogram;
      bytes["search"] += 4 * histogram;
    }
  }
  return bytes;
}

absl::Status Profile(const std::string& path, const std::map<std::string, std::string>& values) {
  MUSTER_ASSIGN_OR_RETURN(const TrainParams params, ParseTrainParams(values));
  MUSTER_ASSIGN_OR_RETURN(const std::shared_ptr<Gpu> gpu, OpenGpu(0));
  MUSTER_ASSIGN_OR_RETURN(const Dataset data, LoadDataset({.train = {path}, .label = "0"},
                                                          {.label_kind = params.label_kind()}));
  const std::unique_ptr<Communicator> alone = MakeSoloCommunicator();
  std::vector<double> round_ends;
  const auto train = [&](Gpu& on) {
    round_ends.clear();
    return Train(data, params, {*alone, *alone, *alone}, &on,
                 [&, start = Now()](const RoundReport&) {
                   round_ends.push_back(ToSeconds(Now() - start));
                   return absl::OkStatus();
                 });
  };
  MUSTER_ASSIGN_OR_RETURN(const double bandwidth, MeasureBandwidth(*gpu));
  TimedGpu timed(*gpu);
  MUSTER_RETURN_IF_ERROR(train(timed).status());
  MUSTER_ASSIGN_OR_RETURN(const TrainResult result, train(*gpu));

  const auto trees = static_cast<double>(result.model.trees.size());
  const double later_trees = trees - result.model.outputs;
  std::cout << absl::StrFormat(
      "Set-up and the first round take %.1f ms, and each later tree %.3f ms with %.1f waits. "
      "A copy moves %.2f TB/s.\n\n"
      "| Kernel | Launches a tree | ms a tree | Floor | Times the floor |\n|---|--:|--:|--:|--:|\n",
      1e3 * round_ends.front(), 1e3 * (round_ends.back() - round_ends.front()) / later_trees,
      timed.waits / trees, bandwidth / 1e12);
  std::map<std::string, double> bytes = LeastBytes(data, result.model);
  for (const auto& [name, time] : timed.kernels) {
    const double floor = bytes[name] / bandwidth;
    std::cout << absl::StrFormat(
        "| %s | %.1f | %.3f | %s |\n", name, time.launches / trees, 1e3 * time.seconds / trees,
        floor > 0 ? absl::StrFormat("%.3f | %.1f", 1e3 * floor / trees, time.seconds / floor)
                  : "|");
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace muster

int main(int argc, char** argv) {
  std::map<std::string, std::string> params;
  for (int i = 2; i < argc; ++i) params.insert(absl::StrSplit(argv[i], absl::MaxSplits('=', 1)));
  const absl::Status status =
      argc > 1 ? muster::Profile(argv[1], params)
               : absl::InvalidArgumentError("usage: profile_gpu DATA NAME=VALUE...");
  if (!status.ok()) std::cerr << "profile_gpu: " << status.message() << '\n';
  return status.ok() ? 0 : 1;
}
