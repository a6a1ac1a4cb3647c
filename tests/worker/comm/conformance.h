// What every backend must do. Each rank runs the same checks, whether it is a thread or a process,
// and they report through GoogleTest's assertions.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include <absl/time/time.h>

#include "tests/support/ranks.h"
#include "tests/worker/comm/candidate.h"

namespace muster {

// One rank's means to use a backend: two buffers in its memory, and a stream.
class Rig {
 public:
  static constexpr size_t kBufferBytes = 8 << 20;

  virtual ~Rig() = default;

  // Opens a communicator among these global ranks.
  virtual std::unique_ptr<Communicator> Open(const std::vector<int>& ranks,
                                             absl::Duration timeout) = 0;
  // Copy to and from the buffers, and finish before they return.
  virtual void Write(std::byte* buffer, std::span<const std::byte> bytes) = 0;
  virtual std::vector<std::byte> Read(const std::byte* buffer, size_t bytes) = 0;
  // ReduceBestRecords on the candidates in `send`, with `receive` for scratch.
  virtual absl::Status ReduceCandidates(Communicator& comm, size_t count) = 0;

  TestRank& self;
  std::byte* send = nullptr;
  std::byte* receive = nullptr;
  Stream stream = nullptr;
  // Long enough to open a communicator, and short enough to wait for.
  absl::Duration short_timeout = absl::Seconds(1);

 protected:
  explicit Rig(TestRank& self) : self(self) {}
};

// Every collective, type and operation, with empty, odd and uneven sizes, and wrong calls.
void CheckCollectives(Rig& rig);
// The same data through groups that share ranks, in other orders than the world's.
void CheckOverlappingGroups(Rig& rig);
// The groups that the checks open.
std::vector<std::vector<int>> ConformanceGroups(int size);

// In these the last rank stays away from a collective, so they need two ranks or more.
void CheckTimeout(Rig& rig);
void CheckAbort(Rig& rig);
void CheckLostPeer(Rig& rig);

}  // namespace muster
