#include "tests/support/ranks.h"

#include <algorithm>
#include <future>
#include <numeric>
#include <stdexcept>
#include <utility>

namespace muster {

CommunicatorOptions TestCommunicatorOptions() { return {.timeout = absl::Seconds(60)}; }

MemoryRendezvous& TestWorld::Meet(int rank, const std::vector<int>& ranks) {
  const std::lock_guard lock(mutex_);
  auto& sides = groups_[ranks];
  if (sides.empty()) sides = MemoryRendezvous::Create(ranks.size());
  return *sides.at(std::ranges::find(ranks, rank) - ranks.begin());
}

void TestRank::Synchronize() const {
  const absl::Status status = Meet(all_ranks()).AllGather("").status();
  if (!status.ok()) throw std::runtime_error(status.ToString());
}

std::vector<int> TestRank::all_ranks() const {
  std::vector<int> ranks(size());
  std::iota(ranks.begin(), ranks.end(), 0);
  return ranks;
}

CommunicatorOrError TestRank::TryOpen(const std::vector<int>& ranks,
                                      const CommunicatorOptions& options) const {
  CommunicatorOptions own = options;
  if (own.cuda_runtime != nullptr) own.cuda_device = rank_;
  return OpenCommunicator(Meet(ranks), own);
}

std::unique_ptr<Communicator> TestRank::Open(const std::vector<int>& ranks,
                                             const CommunicatorOptions& options) const {
  CommunicatorOrError comm = TryOpen(ranks, options);
  if (!comm.ok()) throw std::runtime_error(comm.status().ToString());
  return *std::move(comm);
}

void RunWorld(int size, const std::function<void(TestRank&)>& body) {
  TestWorld world(size);
  std::vector<std::future<void>> threads(size);
  for (int rank = 0; rank < size; ++rank) {
    threads[rank] = std::async(std::launch::async, [&, rank] {
      TestRank self(world, rank);
      body(self);
    });
  }
  for (std::future<void>& thread : threads) thread.get();
}

void RunRanks(int size, const std::function<void(Communicator&)>& body,
              const CommunicatorOptions& options) {
  RunWorld(size, [&](TestRank& self) { body(*self.Open(self.all_ranks(), options)); });
}

}  // namespace muster
