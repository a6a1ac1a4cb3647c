// The conformance suite on real NCCL, with every rank a process on GPU 0.
//
//   nccl_check --ranks N [--nccl PATH]
//
// Exits with 0 if every check passes on every rank, and with 1 otherwise.
#include <cuda_runtime_api.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <stdexcept>
#include <string>

#include <absl/strings/numbers.h>
#include <gtest/gtest.h>

#include "tests/support/rank_processes.h"
#include "tests/worker/comm/conformance.h"

namespace muster {
namespace {

// The suite's values are exact up to here.
constexpr int kMaxRanks = 5;
// NCCL's abort can hang, so a rank ends itself after this long.
constexpr int kLimitSeconds = 120;

void Require(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}

// Its memory and stream last until the process ends.
class GpuRig final : public Rig {
 public:
  GpuRig(TestRank& self, std::string library) : Rig(self), library_(std::move(library)) {
    void* memory = nullptr;
    Require(cudaMalloc(&memory, 2 * kBufferBytes));
    Require(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    send = static_cast<std::byte*>(memory);
    receive = send + kBufferBytes;
    short_timeout = absl::Seconds(8);
  }

  std::unique_ptr<Communicator> Open(const std::vector<int>& ranks,
                                     absl::Duration timeout) override {
    return OpenCommunicator(self.Meet(ranks),
                            {.memory = Memory::kCuda, .timeout = timeout, .nccl_library = library_})
        .value();
  }

  void Write(std::byte* buffer, std::span<const std::byte> bytes) override {
    Copy(buffer, bytes.data(), bytes.size());
  }

  std::vector<std::byte> Read(const std::byte* buffer, size_t bytes) override {
    std::vector<std::byte> copy(bytes);
    Copy(copy.data(), buffer, bytes);
    return copy;
  }

  absl::Status ReduceCandidates(Communicator& comm, size_t count) override {
    return ReduceCandidatesOnGpu(comm, reinterpret_cast<Candidate*>(send),
                                 reinterpret_cast<Candidate*>(receive), count, stream);
  }

 private:
  void Copy(void* to, const void* from, size_t bytes) {
    if (bytes > 0) Require(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream));
    Require(cudaStreamSynchronize(stream));
  }

  std::string library_;
};

void CheckRank(TestRank& self, const std::string& library) {
  alarm(kLimitSeconds);
  PoseAsHost(self.rank());
  GpuRig rig(self, library);
  const auto run = [&](const char* name, void (*check)(Rig&)) {
    if (self.rank() == 0) std::fprintf(stderr, "checking %s\n", name);
    check(rig);
  };
  run("collectives", CheckCollectives);
  run("overlapping groups", CheckOverlappingGroups);
  if (self.size() == 1) return;
  run("abort", CheckAbort);
  run("timeout", CheckTimeout);
  run("a lost peer", CheckLostPeer);
}

int Main(std::span<char*> arguments) {
  int ranks = 0;
  std::string library = CommunicatorOptions().nccl_library;
  bool understood = arguments.size() % 2 == 0;
  for (size_t i = 0; understood && i < arguments.size(); i += 2) {
    const std::string option = arguments[i];
    if (option == "--nccl") {
      library = arguments[i + 1];
    } else {
      understood = option == "--ranks" && absl::SimpleAtoi(arguments[i + 1], &ranks);
    }
  }
  if (!understood || ranks < 1 || ranks > kMaxRanks) {
    std::fprintf(stderr, "usage: nccl_check --ranks 1..%d [--nccl PATH]\n", kMaxRanks);
    return 1;
  }
  const std::vector<int> ends = RunProcesses(
      ranks, [&](TestRank& self) { CheckRank(self, library); }, ConformanceGroups(ranks));
  for (int rank = 0; rank < ranks; ++rank) {
    std::printf("rank %d: %s (status %d)\n", rank, ends[rank] == 0 ? "passed" : "FAILED",
                ends[rank]);
  }
  return std::ranges::count(ends, 0) == ranks ? 0 : 1;
}

}  // namespace
}  // namespace muster

int main(int argc, char** argv) {
  testing::InitGoogleTest();
  return muster::Main(std::span(argv, argc).subspan(1));
}
