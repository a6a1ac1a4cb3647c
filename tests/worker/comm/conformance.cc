#include "tests/worker/comm/conformance.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstring>
#include <numeric>
#include <random>
#include <thread>
#include <type_traits>

#include <absl/strings/str_format.h>
#include <absl/time/clock.h>
#include <gtest/gtest.h>

#include "worker/comm/call.h"
#include "worker/comm/host/reduction.h"

namespace muster {
namespace {

using Buffer = std::vector<std::byte>;
using Counts = std::vector<size_t>;

constexpr absl::Duration kLongTimeout = absl::Seconds(60);
// Past the sizes at which any backend changes its algorithm.
constexpr size_t kLongCount = 40'001;
constexpr int kTypes = static_cast<int>(DataType::kFloat64) + 1;
constexpr int kOps = static_cast<int>(ReduceOp::kAverage) + 1;
constexpr std::byte kUntouched{0xa5};

size_t Total(std::span<const size_t> counts) { return std::reduce(counts.begin(), counts.end()); }

// Even counts, then uneven ones of which the second is zero.
std::vector<Counts> Layouts(int size, size_t count) {
  Counts uneven(size);
  for (int rank = 0; rank < size; ++rank) uneven[rank] = rank == 1 ? 0 : count / (rank + 1) + rank;
  return {Counts(size, count), uneven};
}

// Bytes that differ with `seed` and with their position.
Buffer Noise(int seed, size_t bytes) {
  std::vector<uint64_t> words(bytes / sizeof(uint64_t) + 1);
  std::ranges::generate(words, std::mt19937_64(seed));
  const auto* first = reinterpret_cast<const std::byte*>(words.data());
  return {first, first + bytes};
}

// One reduction's inputs and expected results: 1, 2 or 3, with a sign where the type has one, so
// that sums and products over five ranks are exact in every floating-point type.
struct Problem {
  DataType type;
  ReduceOp op;
  int size;

  int64_t Input(int rank, size_t i) const {
    const bool is_signed =
        type != DataType::kUint8 && type != DataType::kUint32 && type != DataType::kUint64;
    const uint64_t hash = (i * 31 + rank + 1) * 0x9e3779b97f4a7c15 >> 40;
    return static_cast<int64_t>(1 + hash % 3) * (is_signed && hash % 5 < 2 ? -1 : 1);
  }

  double Result(size_t i) const {
    int64_t result = Input(0, i);
    for (int rank = 1; rank < size; ++rank) {
      const int64_t value = Input(rank, i);
      if (op == ReduceOp::kSum || op == ReduceOp::kAverage) result += value;
      if (op == ReduceOp::kProduct) result *= value;
      if (op == ReduceOp::kMin) result = std::min(result, value);
      if (op == ReduceOp::kMax) result = std::max(result, value);
    }
    return static_cast<double>(result) / (op == ReduceOp::kAverage ? size : 1);
  }

  Buffer Inputs(int rank, size_t count) const {
    Buffer bytes(count * SizeOf(type));
    VisitType(type, [&]<typename T>(T) {
      auto* values = reinterpret_cast<T*>(bytes.data());
      for (size_t i = 0; i < count; ++i) values[i] = static_cast<T>(Input(rank, i));
    });
    return bytes;
  }

  // How many of `bytes`, which hold the results from `first` on, are wrong.
  int Errors(const Buffer& bytes, size_t first) const {
    // A backend may round each term of an average.
    const double unit = SizeOf(type) == 2 ? 0x1p-5 : 0x1p-20;
    const double tolerance = op == ReduceOp::kAverage ? unit : 0;
    int errors = 0;
    VisitType(type, [&]<typename T>(T) {
      const auto* values = reinterpret_cast<const T*>(bytes.data());
      for (size_t i = 0; i < bytes.size() / sizeof(T); ++i) {
        const double expected = Result(first + i);
        if constexpr (std::is_integral_v<T>) {
          errors += values[i] != static_cast<T>(static_cast<int64_t>(expected));
        } else {
          errors += !(std::abs(static_cast<float>(values[i]) - expected) <= tolerance);
        }
      }
    });
    return errors;
  }
};

class Checker {
 public:
  Checker(Rig& rig, Communicator& comm)
      : rig_(rig), comm_(comm), rank_(comm.rank()), size_(comm.size()), stream_(rig.stream) {}

  void Reductions(DataType type, ReduceOp op, size_t count) {
    SCOPED_TRACE(absl::StrFormat("%s of %d %s", Name(op), count, Name(type)));
    const Problem problem{type, op, size_};
    const size_t width = SizeOf(type);
    const int root = static_cast<int>(count % size_);
    const Buffer inputs = problem.Inputs(rank_, (count + size_) * size_);
    const std::span own = std::span(inputs).first(count * width);

    Prepare(own, count * width);
    Finish(comm_.AllReduce(rig_.send, rig_.receive, count, type, op, stream_));
    EXPECT_EQ(problem.Errors(Output(count * width), 0), 0) << "all-reduce";
    Finish(comm_.AllReduce(rig_.send, rig_.send, count, type, op, stream_));
    EXPECT_EQ(problem.Errors(rig_.Read(rig_.send, count * width), 0), 0) << "all-reduce in place";

    const size_t reduced = rank_ == root ? count * width : 0;
    Prepare(own, reduced);
    Finish(comm_.Reduce(rig_.send, rig_.receive, count, type, op, root, stream_));
    EXPECT_EQ(problem.Errors(Output(reduced), 0), 0) << "reduce";

    for (const Counts& counts : Layouts(size_, count)) {
      Prepare(inputs, counts[rank_] * width);
      Finish(comm_.ReduceScatter(rig_.send, rig_.receive, counts, type, op, stream_));
      const size_t first = Total(std::span(counts).first(rank_));
      EXPECT_EQ(problem.Errors(Output(counts[rank_] * width), first), 0) << "reduce-scatter";
    }
  }

  void Movements(DataType type, size_t count) {
    SCOPED_TRACE(absl::StrFormat("%d %s", count, Name(type)));
    for (const Counts& counts : Layouts(size_, count)) AllGather(type, counts);
    for (const int root : {0, size_ - 1}) Broadcast(type, count, root);
    AllToAll(type, count);
    Shift(type, count);
    Chain(type, count);
  }

  void Barrier() {
    if (rank_ == size_ - 1) absl::SleepFor(absl::Milliseconds(10));
    int64_t arrived = std::chrono::steady_clock::now().time_since_epoch().count();
    Finish(comm_.Barrier(stream_));
    const int64_t left = std::chrono::steady_clock::now().time_since_epoch().count();
    Prepare(std::as_bytes(std::span(&arrived, 1)), sizeof(arrived));
    Finish(comm_.AllReduce(rig_.send, rig_.receive, 1, DataType::kInt64, ReduceOp::kMax, stream_));
    std::memcpy(&arrived, Output(sizeof(arrived)).data(), sizeof(arrived));
    EXPECT_GE(left, arrived) << "left the barrier before the last rank came";
  }

  void BestRecords() {
    // A clear winner, a tie on gain, and a tie on everything.
    const std::vector<Candidate> own = {
        {1.0 * rank_, 7, rank_}, {2.5, size_ - rank_, rank_}, {-1, 3, rank_}};
    Prepare(std::as_bytes(std::span(own)), 0);
    Finish(rig_.ReduceCandidates(comm_, 0));
    Finish(rig_.ReduceCandidates(comm_, own.size()));
    const std::vector<Candidate> best = {
        {size_ - 1.0, 7, size_ - 1}, {2.5, 1, size_ - 1}, {-1, 3, 0}};
    const auto expected = std::as_bytes(std::span(best));
    EXPECT_TRUE(std::ranges::equal(rig_.Read(rig_.send, expected.size()), expected));
    const Buffer gathered = rig_.Read(rig_.receive, size_ * expected.size());
    const std::vector<Candidate> on_host =
        ChooseBestRecords(reinterpret_cast<const Candidate*>(gathered.data()), own.size(), size_,
                          Candidate::Better());
    EXPECT_TRUE(std::ranges::equal(std::as_bytes(std::span(on_host)), expected));
  }

  // None of these reaches a peer, so the communicator stays usable.
  void WrongCalls() {
    constexpr auto kType = DataType::kInt32;
    constexpr auto kSum = ReduceOp::kSum;
    std::byte* send = rig_.send;
    std::byte* receive = rig_.receive;
    for (const absl::Status& status : {
             comm_.Broadcast(send, 1, kType, size_, stream_),
             comm_.Reduce(send, receive, 1, kType, kSum, -1, stream_),
             comm_.AllReduce(nullptr, receive, 1, kType, kSum, stream_),
             comm_.AllReduce(send, send + 4, 2, kType, kSum, stream_),
             comm_.AllReduce(send + 1, receive, 1, kType, kSum, stream_),
             comm_.AllReduce(send, receive, SIZE_MAX, kType, kSum, stream_),
             comm_.AllReduce(send, receive, 1, static_cast<DataType>(kTypes), kSum, stream_),
             comm_.AllGather(send, receive, Counts(size_ + 1, 1), kType, stream_),
             comm_.ReduceScatter(send, send, Counts(size_, 1), kType, kSum, stream_),
             comm_.Send(send, 1, kType, rank_, stream_),
             comm_.Receive(receive, 1, kType, size_, stream_),
         }) {
      EXPECT_TRUE(absl::IsInvalidArgument(status)) << status;
    }
    Finish(comm_.AllReduce(nullptr, nullptr, 0, kType, kSum, stream_));
  }

 private:
  static constexpr size_t kGuardBytes = 16;

  void AllGather(DataType type, const Counts& counts) {
    Buffer expected;
    for (int rank = 0; rank < size_; ++rank) {
      const Buffer part = Noise(rank, counts[rank] * SizeOf(type));
      expected.insert(expected.end(), part.begin(), part.end());
    }
    Prepare(Noise(rank_, counts[rank_] * SizeOf(type)), expected.size());
    Finish(comm_.AllGather(rig_.send, rig_.receive, counts, type, stream_));
    EXPECT_TRUE(Output(expected.size()) == expected) << "all-gather";
  }

  void Broadcast(DataType type, size_t count, int root) {
    const Buffer expected = Noise(root, count * SizeOf(type));
    Prepare({}, expected.size());
    if (rank_ == root) rig_.Write(rig_.receive, expected);
    Finish(comm_.Broadcast(rig_.receive, count, type, root, stream_));
    EXPECT_TRUE(Output(expected.size()) == expected) << "broadcast from " << root;
  }

  void AllToAll(DataType type, size_t count) {
    Buffer own;
    Buffer expected;
    for (int peer = 0; peer < size_; ++peer) {
      const Buffer out = Noise(rank_ * size_ + peer, count * SizeOf(type));
      const Buffer in = Noise(peer * size_ + rank_, count * SizeOf(type));
      own.insert(own.end(), out.begin(), out.end());
      expected.insert(expected.end(), in.begin(), in.end());
    }
    Prepare(own, expected.size());
    Finish(comm_.AllToAll(rig_.send, rig_.receive, count, type, stream_));
    EXPECT_TRUE(Output(expected.size()) == expected) << "all-to-all";
  }

  // Round the ring, each rank with a count of its own.
  void Shift(DataType type, size_t count) {
    const int from = (rank_ + size_ - 1) % size_;
    const size_t sent = count / (rank_ + 1);
    const size_t received = count / (from + 1);
    const Buffer expected = Noise(from, received * SizeOf(type));
    Prepare(Noise(rank_, sent * SizeOf(type)), expected.size());
    Finish(comm_.SendReceive(rig_.send, sent, (rank_ + 1) % size_, rig_.receive, received, from,
                             type, stream_));
    EXPECT_TRUE(Output(expected.size()) == expected) << "send/receive";
  }

  // From rank 0 to each rank in turn.
  void Chain(DataType type, size_t count) {
    const Buffer expected = Noise(0, count * SizeOf(type));
    Prepare({}, expected.size());
    if (rank_ == 0) rig_.Write(rig_.receive, expected);
    if (rank_ > 0) Finish(comm_.Receive(rig_.receive, count, type, rank_ - 1, stream_));
    if (rank_ < size_ - 1) Finish(comm_.Send(rig_.receive, count, type, rank_ + 1, stream_));
    EXPECT_TRUE(Output(expected.size()) == expected) << "send and receive";
  }

  void Prepare(std::span<const std::byte> input, size_t output_bytes) {
    rig_.Write(rig_.send, input);
    rig_.Write(rig_.receive, Buffer(output_bytes + kGuardBytes, kUntouched));
  }

  void Finish(const absl::Status& issued) {
    EXPECT_EQ(issued, absl::OkStatus());
    EXPECT_EQ(comm_.Wait(stream_), absl::OkStatus());
  }

  Buffer Output(size_t bytes) {
    Buffer output = rig_.Read(rig_.receive, bytes + kGuardBytes);
    EXPECT_EQ(std::count(output.begin() + bytes, output.end(), kUntouched), kGuardBytes)
        << "wrote past the end";
    output.resize(bytes);
    return output;
  }

  Rig& rig_;
  Communicator& comm_;
  const int rank_;
  const int size_;
  CUstream_st* const stream_;
};

// An all-reduce, to its end.
absl::Status Attempt(Rig& rig, Communicator& comm) {
  const absl::Status issued =
      comm.AllReduce(rig.send, rig.receive, 100, DataType::kInt32, ReduceOp::kMax, rig.stream);
  return issued.ok() ? comm.Wait(rig.stream) : issued;
}

// A rank that gives up may be noticed by its peers before their own reason comes.
void ExpectFailure(Rig& rig, Communicator& comm, absl::StatusCode code) {
  const absl::Status status = Attempt(rig, comm);
  const bool others_gave_up = comm.size() > 2 && absl::IsUnavailable(status);
  EXPECT_TRUE(status.code() == code || others_gave_up) << status;
  EXPECT_EQ(comm.Barrier(rig.stream), status);
  EXPECT_EQ(comm.Wait(rig.stream), status);
}

bool IsLast(const Rig& rig) { return rig.self.rank() == rig.self.size() - 1; }

// Opens a communicator that no rank is still opening.
std::unique_ptr<Communicator> OpenWorld(Rig& rig, absl::Duration timeout) {
  rig.self.Synchronize();
  std::unique_ptr<Communicator> comm = rig.Open(rig.self.all_ranks(), timeout);
  rig.self.Synchronize();
  return comm;
}

}  // namespace

void CheckCollectives(Rig& rig) {
  const std::unique_ptr<Communicator> comm = OpenWorld(rig, kLongTimeout);
  ASSERT_EQ(comm->rank(), rig.self.rank());
  ASSERT_EQ(comm->size(), rig.self.size());
  Checker check(rig, *comm);
  check.WrongCalls();
  for (int type = 0; type < kTypes; ++type) {
    for (int op = 0; op < kOps; ++op) {
      check.Reductions(static_cast<DataType>(type), static_cast<ReduceOp>(op), 37);
    }
    check.Movements(static_cast<DataType>(type), 5);
  }
  for (const size_t count : {size_t{0}, size_t{1}, size_t{3001}, kLongCount}) {
    check.Reductions(DataType::kInt64, ReduceOp::kSum, count);
    check.Movements(DataType::kFloat32, count);
  }
  check.Reductions(DataType::kFloat32, ReduceOp::kAverage, kLongCount);
  check.Barrier();
  check.BestRecords();
}

std::vector<std::vector<int>> ConformanceGroups(int size) {
  std::vector<int> world(size);
  std::iota(world.begin(), world.end(), 0);
  std::vector<std::vector<int>> groups = {world, {size - 1}};
  if (size > 1) groups.emplace_back(world.rbegin(), world.rend() - 1);
  if (size > 1) groups.push_back({size / 2, 0});
  return groups;
}

void CheckOverlappingGroups(Rig& rig) {
  std::vector<std::unique_ptr<Communicator>> comms;
  for (const std::vector<int>& ranks : ConformanceGroups(rig.self.size())) {
    const auto own = std::ranges::find(ranks, rig.self.rank());
    if (own == ranks.end()) continue;
    comms.push_back(rig.Open(ranks, kLongTimeout));
    EXPECT_EQ(comms.back()->rank(), own - ranks.begin());
  }
  for (const size_t count : {1, 1001}) {
    for (const auto& comm : comms) {
      Checker(rig, *comm).Reductions(DataType::kInt32, ReduceOp::kSum, count);
    }
    for (const auto& comm : comms) Checker(rig, *comm).Movements(DataType::kUint8, count);
  }
}

void CheckTimeout(Rig& rig) {
  const std::unique_ptr<Communicator> comm = OpenWorld(rig, rig.short_timeout);
  if (!IsLast(rig)) {
    const absl::Time start = absl::Now();
    ExpectFailure(rig, *comm, absl::StatusCode::kDeadlineExceeded);
    EXPECT_GT(absl::Now() - start, rig.short_timeout / 2);
  }
  rig.self.Synchronize();
  comm->Abort(absl::CancelledError());
}

void CheckAbort(Rig& rig) {
  const std::unique_ptr<Communicator> comm = OpenWorld(rig, absl::InfiniteDuration());
  if (!IsLast(rig)) {
    const std::jthread aborter([&] {
      absl::SleepFor(absl::Milliseconds(30));
      comm->Abort(absl::AbortedError("the job was cancelled"));
    });
    ExpectFailure(rig, *comm, absl::StatusCode::kAborted);
  }
  rig.self.Synchronize();
  if (IsLast(rig)) {
    comm->Abort(absl::AbortedError("first"));
    comm->Abort(absl::CancelledError("second"));
    EXPECT_EQ(Attempt(rig, *comm), absl::AbortedError("first"));
  }
}

void CheckLostPeer(Rig& rig) {
  // Real NCCL need not notice a lost peer, so there the deadline may come first.
  std::unique_ptr<Communicator> comm = OpenWorld(rig, rig.short_timeout);
  if (IsLast(rig)) {
    comm->Abort(absl::CancelledError());
    comm.reset();
  } else {
    const absl::Status status = Attempt(rig, *comm);
    const bool timed_out = comm->memory() == Memory::kCuda && absl::IsDeadlineExceeded(status);
    EXPECT_TRUE(absl::IsUnavailable(status) || timed_out) << status;
    EXPECT_EQ(comm->Barrier(rig.stream), status);
  }
  rig.self.Synchronize();
}

}  // namespace muster
