// Ranks as threads of a test, on real communicators.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "tests/support/memory_rendezvous.h"
#include "worker/comm/communicator.h"
#include "worker/comm/open.h"

namespace muster {

// The default options, with a timeout that ends a stuck test.
CommunicatorOptions TestCommunicatorOptions();

// The meeting places of one world of threads.
class TestWorld {
 public:
  explicit TestWorld(int size) : size_(size) {}

  int size() const { return size_; }
  // `rank`'s side of the rendezvous of these global ranks, which serves one attempt after another.
  // Forked processes can use the groups that were met before the fork.
  MemoryRendezvous& Meet(int rank, const std::vector<int>& ranks);

 private:
  const int size_;
  std::mutex mutex_;
  std::map<std::vector<int>, std::vector<std::unique_ptr<MemoryRendezvous>>> groups_;
};

// One thread's place in a TestWorld.
class TestRank {
 public:
  TestRank(TestWorld& world, int rank) : world_(world), rank_(rank) {}

  int rank() const { return rank_; }
  int size() const { return world_.size(); }
  std::vector<int> all_ranks() const;

  MemoryRendezvous& Meet(const std::vector<int>& ranks) const { return world_.Meet(rank_, ranks); }
  // Waits for every rank, without a communicator.
  void Synchronize() const;

  // Opens a communicator among `ranks`, in that order; each of them calls this. Throws on failure,
  // which fails the test. On a substitute CUDA runtime, each rank has a device of its own.
  std::unique_ptr<Communicator> Open(
      const std::vector<int>& ranks,
      const CommunicatorOptions& options = TestCommunicatorOptions()) const;
  CommunicatorOrError TryOpen(const std::vector<int>& ranks,
                              const CommunicatorOptions& options) const;

 private:
  TestWorld& world_;
  int rank_;
};

// Runs `body` on `size` threads, and rethrows the first exception of any.
void RunWorld(int size, const std::function<void(TestRank&)>& body);

// The same, with a communicator among all of them.
void RunRanks(int size, const std::function<void(Communicator&)>& body,
              const CommunicatorOptions& options = TestCommunicatorOptions());

}  // namespace muster
