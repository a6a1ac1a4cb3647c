#include "tests/worker/tree/host_gpu.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <new>
#include <numeric>
#include <random>
#include <vector>

#include "worker/tree/cuda/gpu.h"
#include "worker/tree/cuda/kernel_launch.h"

namespace muster {
namespace {

constexpr int kJunk = 0xa5;

constexpr std::align_val_t kAlignment{256};

struct AlignedDelete {
  void operator()(void* memory) const { operator delete(memory, kAlignment); }
};

std::unique_ptr<void, AlignedDelete> JunkBuffer(size_t bytes) {
  return {std::memset(operator new(bytes, kAlignment), kJunk, bytes), {}};
}

// `kThreads` is a power of two, so any odd stride visits every thread.
template <int kBlockThreads>
class HostBlock {
 public:
  static constexpr int kThreads = kBlockThreads;
  template <typename T>
  using Local = std::array<T, kThreads>;

  HostBlock(uint32_t index, uint32_t count, std::minstd_rand& random)
      : index_(index), count_(count), random_(random) {}

  uint32_t index() const { return index_; }
  uint32_t count() const { return count_; }

  template <typename Work>
  void Phase(Work work) {
    const unsigned start = random_();
    const unsigned stride = random_() | 1;
    for (unsigned i = 0; i < kThreads; ++i) work(static_cast<int>((start + i * stride) % kThreads));
  }
  template <typename Work>
  void Each(Work work) {
    Phase(work);
  }

  template <typename T>
  T Scan(Local<T>& values) {
    std::partial_sum(values.begin(), values.end(), values.begin());
    return values.back();
  }
  static uint32_t Max(const Local<uint32_t>& values) { return std::ranges::max(values); }

 private:
  uint32_t index_;
  uint32_t count_;
  std::minstd_rand& random_;
};

class HostGpu final : public Gpu {
 public:
  explicit HostGpu(size_t bytes) : free_bytes_(bytes) {}

  int multiprocessors() const override { return 3; }
  size_t FreeBytes() override { return free_bytes_; }

  Stream stream() override { return nullptr; }
  absl::Status status() override { return absl::OkStatus(); }
  void Synchronize() override {}
  Stream ForkStream() override { return nullptr; }
  void JoinStream() override {}

  absl::StatusOr<Buffer> Allocate(size_t bytes) override {
    if (bytes > free_bytes_) return absl::ResourceExhaustedError("out of memory");
    free_bytes_ -= bytes;
    return Buffer(JunkBuffer(bytes).release(), [this, bytes](void* memory) {
      AlignedDelete()(memory);
      free_bytes_ += bytes;
    });
  }
  absl::StatusOr<Buffer> AllocatePinned(size_t bytes) override { return Buffer(JunkBuffer(bytes)); }

  void Copy(void* to, const void* from, size_t bytes) override {
    if (bytes > 0) std::memcpy(to, from, bytes);
  }
  void Zero(void* data, size_t bytes) override { std::memset(data, 0, bytes); }

  void Launch(const KernelLaunch& launch) override {
    std::vector<uint32_t> order(launch.blocks);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, random_);
    std::visit([&](const auto& chosen) { Run(chosen, order); }, launch.kernel);
  }

  size_t SortScratchBytes(uint32_t /*count*/) override { return 1; }
  void Sort(const WeightedSort& sort) override {
    std::vector<uint32_t> order(sort.count);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](uint32_t i) { return sort.keys[i]; });
    int64_t total = 0;
    for (uint32_t i = 0; i < sort.count; ++i) {
      sort.sorted_keys[i] = sort.keys[order[i]];
      sort.running_weights[i] = total += sort.weights[order[i]];
    }
  }

 private:
  template <typename Kernel>
  void Run(const Kernel& kernel, const std::vector<uint32_t>& blocks) {
    using Shared = typename Kernel::Shared;
    static_assert(Kernel::kThreads <= 1024 && std::has_single_bit<unsigned>(Kernel::kThreads));
    const auto shared = JunkBuffer(sizeof(Shared));
    for (const uint32_t index : blocks) {
      std::memset(shared.get(), kJunk, sizeof(Shared));
      HostBlock<Kernel::kThreads> block(index, blocks.size(), random_);
      kernel(block, *static_cast<Shared*>(shared.get()));
    }
  }

  size_t free_bytes_;
  std::minstd_rand random_;
};

}  // namespace

std::shared_ptr<Gpu> MakeHostGpu(size_t bytes) { return std::make_shared<HostGpu>(bytes); }

}  // namespace muster
