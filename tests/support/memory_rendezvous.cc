#include "tests/support/memory_rendezvous.h"

#include <sys/mman.h>

#include <atomic>
#include <new>
#include <utility>

#include <absl/time/clock.h>

#include "common/status.h"

namespace muster {
namespace {

constexpr size_t kMaxValueBytes = 32 << 10;
constexpr absl::Duration kTimeout = absl::Seconds(60);

}  // namespace

// A rank writes its value for round r to values[r % 2]; nobody can be two rounds ahead of another.
struct MemoryRendezvous::Seat {
  std::atomic<int> rounds;
  std::atomic<bool> called_off;
  struct {
    size_t size;
    char bytes[kMaxValueBytes];
  } values[2];
};

MemoryRendezvous::MemoryRendezvous(std::shared_ptr<Seat[]> seats, int rank, int size)
    : seats_(std::move(seats)), rank_(rank), size_(size) {}

std::vector<std::unique_ptr<MemoryRendezvous>> MemoryRendezvous::Create(int size) {
  const size_t bytes = size * sizeof(Seat);
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  const std::shared_ptr<Seat[]> seats(static_cast<Seat*>(memory),
                                      [bytes](Seat* first) { munmap(first, bytes); });
  std::vector<std::unique_ptr<MemoryRendezvous>> sides(size);
  for (int rank = 0; rank < size; ++rank)
    sides[rank].reset(new MemoryRendezvous(seats, rank, size));
  return sides;
}

absl::StatusOr<std::string> MemoryRendezvous::Broadcast(std::string value) {
  MUSTER_ASSIGN_OR_RETURN(std::vector<std::string> values, AllGather(std::move(value)));
  return std::move(values.front());
}

absl::StatusOr<std::vector<std::string>> MemoryRendezvous::AllGather(std::string value) {
  if (value.size() > kMaxValueBytes) return InvalidArgument("the value is too long");
  const int round = seats_[rank_].rounds;
  auto& own = seats_[rank_].values[round % 2];
  own.size = value.copy(own.bytes, value.size());
  ++seats_[rank_].rounds;
  const absl::Time deadline = absl::Now() + kTimeout;
  std::vector<std::string> values;
  for (int peer = 0; peer < size_; ++peer) {
    while (seats_[peer].rounds <= round) {
      MUSTER_RETURN_IF_ERROR(status());
      if (absl::Now() > deadline) {
        return Error(absl::StatusCode::kDeadlineExceeded, "rank %d never came", peer);
      }
      absl::SleepFor(absl::Microseconds(100));
    }
    const auto& theirs = seats_[peer].values[round % 2];
    values.emplace_back(theirs.bytes, theirs.size);
  }
  return values;
}

absl::Status MemoryRendezvous::status() const {
  return seats_[0].called_off ? absl::CancelledError("called off") : absl::OkStatus();
}

void MemoryRendezvous::CallOff() { seats_[0].called_off = true; }

}  // namespace muster
