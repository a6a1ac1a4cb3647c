#include "tests/worker/tree/host_gpu.h"

#include <algorithm>
#include <cstring>
#include <new>
#include <numeric>
#include <random>
#include <vector>

#include "worker/tree/cuda/gpu.h"

namespace muster {
namespace {

constexpr int kJunk = 0xa5;

Gpu::Buffer JunkBuffer(size_t bytes) {
  static constexpr std::align_val_t kAlignment{256};
  return {std::memset(operator new(bytes, kAlignment), kJunk, bytes),
          [](void* memory) { operator delete(memory, kAlignment); }};
}

// `kThreads` is a power of two, so any odd stride visits every thread.
template <int kThreads>
class HostBlock {
 public:
  HostBlock(uint32_t index, std::minstd_rand& random) : index_(index), random_(random) {}

  uint32_t index() const { return index_; }

  template <typename Work>
  void Phase(Work work) {
    const unsigned start = random_();
    const unsigned stride = random_() | 1;
    for (unsigned i = 0; i < kThreads; ++i) work(static_cast<int>((start + i * stride) % kThreads));
  }

 private:
  uint32_t index_;
  std::minstd_rand& random_;
};

class HostGpu final : public Gpu {
 public:
  Stream stream() override { return nullptr; }
  absl::Status status() override { return absl::OkStatus(); }

  absl::StatusOr<Buffer> Allocate(size_t bytes) override { return JunkBuffer(bytes); }
  absl::StatusOr<Buffer> AllocatePinned(size_t bytes) override { return JunkBuffer(bytes); }

  void Copy(void* to, const void* from, size_t bytes) override {
    if (bytes > 0) std::memcpy(to, from, bytes);
  }
  void Zero(void* data, size_t bytes) override { std::memset(data, 0, bytes); }

  void Launch(const AnyKernel& kernel, uint32_t blocks) override {
    std::vector<uint32_t> order(blocks);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, random_);
    std::visit([&](const auto& chosen) { Run(chosen, order); }, kernel);
  }

 private:
  template <typename Kernel>
  void Run(const Kernel& kernel, const std::vector<uint32_t>& blocks) {
    using Shared = typename Kernel::Shared;
    static_assert(Kernel::kThreads <= 1024 && std::has_single_bit<unsigned>(Kernel::kThreads));
    for (const uint32_t index : blocks) {
      const Buffer shared = JunkBuffer(sizeof(Shared));
      HostBlock<Kernel::kThreads> block(index, random_);
      kernel(block, *static_cast<Shared*>(shared.get()));
    }
  }

  std::minstd_rand random_;
};

}  // namespace

std::shared_ptr<Gpu> MakeHostGpu() { return std::make_shared<HostGpu>(); }

}  // namespace muster
