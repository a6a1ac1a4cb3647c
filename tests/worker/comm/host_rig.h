#pragma once

#include <algorithm>
#include <memory>
#include <utility>

#include "tests/worker/comm/conformance.h"
#include "worker/comm/nccl/cuda_runtime.h"

namespace muster {

// A rig whose buffers are in host memory: for the host backends and the double of NCCL.
class HostRig final : public Rig {
 public:
  HostRig(TestRank& self, CommunicatorOptions options)
      : Rig(self), options_(std::move(options)), memory_(new std::byte[2 * kBufferBytes]) {
    send = memory_.get();
    receive = send + kBufferBytes;
    if (options_.cuda_runtime != nullptr) stream = options_.cuda_runtime->CreateStream().value();
  }

  ~HostRig() override {
    if (stream != nullptr) options_.cuda_runtime->DestroyStream(stream);
  }

  std::unique_ptr<Communicator> Open(const std::vector<int>& ranks,
                                     absl::Duration timeout) override {
    options_.timeout = timeout;
    return self.Open(ranks, options_);
  }

  void Write(std::byte* buffer, std::span<const std::byte> bytes) override {
    std::copy(bytes.begin(), bytes.end(), buffer);
  }

  std::vector<std::byte> Read(const std::byte* buffer, size_t bytes) override {
    return {buffer, buffer + bytes};
  }

  absl::Status ReduceCandidates(Communicator& comm, size_t count) override {
    const auto after_the_stream = [&](size_t positions, const auto& choose) {
      const absl::Status waited = comm.Wait(stream);
      return waited.ok() ? HostForEach()(positions, choose) : waited;
    };
    return ReduceBestRecords(comm, reinterpret_cast<Candidate*>(send),
                             reinterpret_cast<Candidate*>(receive), count, Candidate::Better(),
                             stream, after_the_stream);
  }

 private:
  CommunicatorOptions options_;
  std::unique_ptr<std::byte[]> memory_;
};

}  // namespace muster
