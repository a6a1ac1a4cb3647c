#include "worker/tree/grow/packed_exchange.h"

#include <algorithm>
#include <bit>

#include "common/status.h"
#include "worker/tree/grow/packed_histogram.h"
#include "worker/tree/host_block.h"
#include "worker/tree/parallel.h"

namespace muster {
namespace {

// A thread builds this much at a time, so that it is packed while it is in the cache.
constexpr size_t kCachedBytes = 512 << 10;

// These three are for all of a rank's peers together.
// It sends this much beyond its guess, which costs less than a second trip.
constexpr size_t kSpareWords = 4 << 10;
// Past this, a wrong guess costs more than a trip to agree on the length.
constexpr size_t kMostGuessedWords = 256 << 10;
constexpr size_t kMostStagedWords = 1 << 20;

// Where a node's block is in its message.
struct Entry {
  uint64_t offset : 62;
  uint64_t narrow : 1;
  uint64_t sparse : 1;
};

constexpr size_t kFirstEntry = 1;

size_t LongestMessage(size_t nodes, size_t block_size) {
  return kFirstEntry + nodes * (1 + block_size * kMaxWordsPerEntry);
}

}  // namespace

size_t PackedExchange::BufferWords(const HistogramLayout& layout, size_t nodes) {
  return 2 * LongestMessage(nodes, layout.capacity()) * layout.owners();
}

PackedExchange::PackedExchange(Communicator& rows, const HistogramLayout& layout,
                               std::span<uint64_t> buffer)
    : rows_(rows),
      layout_(layout),
      buffer_(buffer),
      capacity_(buffer.size() / 2 / rows.size()),
      lengths_(rows.size()) {}

absl::Status PackedExchange::Sum(std::span<const BuildJob> jobs, Builder build,
                                 int64_t packed_rows) {
  Write(jobs, build);
  const size_t guess = GuessLength(jobs.size());
  MUSTER_RETURN_IF_ERROR(Trade(0, guess));
  size_t longest = *MessageTo(rows_.rank());
  for (int rank = 0; rank < rows_.size(); ++rank) {
    if (rank != rows_.rank()) longest = std::max(longest, *MessageFrom(rank));
  }
  if (longest > guess) MUSTER_RETURN_IF_ERROR(Trade(guess, longest));
  words_per_node_ = longest / jobs.size();
  Read(jobs, packed_rows);
  return absl::OkStatus();
}

void PackedExchange::Write(std::span<const BuildJob> jobs, Builder build) {
  const size_t owners = rows_.size();
  const size_t node_bytes = owners * layout_.block_size() * sizeof(GradientSum);
  const size_t batch = ThreadCount() * std::max<size_t>(kCachedBytes / node_bytes, 1);
  for (std::atomic<size_t>& length : lengths_) length = kFirstEntry + jobs.size();
  for (size_t first = 0; first < jobs.size(); first += batch) {
    const std::span some = jobs.subspan(first, std::min(batch, jobs.size() - first));
    const GradientSum* const blocks = build(some);
    ParallelFor(owners * some.size(), [&](size_t task, int /*thread*/) {
      const auto owner = static_cast<int>(task / some.size());
      const size_t node = first + task % some.size();
      const GradientSum* const block = blocks + task * layout_.block_size();
      VisitSums(block, [&](const auto* sums) {
        const std::span entries(sums, layout_.used_by(owner));
        if (owner != rows_.rank()) return Append(owner, node, entries);
        std::copy(reinterpret_cast<const std::byte*>(block),
                  reinterpret_cast<const std::byte*>(sums + entries.size()),
                  reinterpret_cast<std::byte*>(jobs[node].blocks));
      });
    });
  }
  const size_t longest = *std::max_element(lengths_.begin(), lengths_.end());
  for (int rank = 0; rank < rows_.size(); ++rank) *MessageTo(rank) = longest;
}

template <typename Entries>
void PackedExchange::Append(int owner, size_t node, Entries block) {
  const auto [packing, words] = PlanPacking(block);
  const size_t offset = lengths_[owner].fetch_add(words);
  uint64_t* const message = MessageTo(owner);
  message[kFirstEntry + node] =
      std::bit_cast<uint64_t>(Entry{offset, packing.narrow, packing.sparse});
  Pack(block, packing, message + offset);
}

size_t PackedExchange::GuessLength(size_t nodes) const {
  const size_t peers = rows_.size() - 1;
  const size_t guess = nodes * words_per_node_;
  if (guess * peers > kMostGuessedWords) return kFirstEntry;
  return std::clamp(guess + kSpareWords / peers, kFirstEntry,
                    LongestMessage(nodes, layout_.block_size()));
}

absl::Status PackedExchange::Trade(size_t begin, size_t end) {
  const int ranks = rows_.size();
  if (ranks == 2) {
    const int peer = 1 - rows_.rank();
    return rows_.SendReceive(MessageTo(peer) + begin, end - begin, peer, MessageFrom(peer) + begin,
                             end - begin, peer, DataType::kUint64, nullptr);
  }
  // An all-to-all wants the messages side by side.
  for (size_t count = 0; begin < end; begin += count) {
    count = std::min(end - begin, kMostStagedWords / ranks + 1);
    staging_.resize(std::max(staging_.size(), 2 * count * ranks));
    uint64_t* const out = staging_.data();
    uint64_t* const in = out + ranks * count;
    ParallelFor(ranks, [&](int rank, int /*thread*/) {
      if (rank != rows_.rank()) std::copy_n(MessageTo(rank) + begin, count, out + rank * count);
    });
    MUSTER_RETURN_IF_ERROR(rows_.AllToAll(out, in, count, DataType::kUint64, nullptr));
    ParallelFor(ranks, [&](int rank, int /*thread*/) {
      if (rank != rows_.rank()) std::copy_n(in + rank * count, count, MessageFrom(rank) + begin);
    });
  }
  return absl::OkStatus();
}

void PackedExchange::Read(std::span<const BuildJob> jobs, int64_t packed_rows) const {
  const size_t size = layout_.used_by(rows_.rank());
  ParallelFor(std::ssize(jobs), [&](int64_t node, int /*thread*/) {
    const auto for_each_part = [&](auto visit) {
      for (int rank = 0; rank < rows_.size(); ++rank) {
        if (rank == rows_.rank()) continue;
        const uint64_t* const message = MessageFrom(rank);
        const auto entry = std::bit_cast<Entry>(message[kFirstEntry + node]);
        visit(message + entry.offset, Packing{entry.narrow != 0, entry.sparse != 0});
      }
    };
    GradientSum* const block = jobs[node].blocks;
    if (IsPacked(block)) {
      int64_t rows = RowsOfBlock(block);
      for_each_part([&](const uint64_t* words, Packing packing) {
        rows += FirstEntryOf(words, packing, size).gradient;
      });
      if (rows > packed_rows) Widen(block, size);
    }
    for_each_part([&](const uint64_t* words, Packing packing) {
      VisitSums(block, [&](auto* sums) { AddPacked(words, packing, std::span(sums, size)); });
    });
  });
}

}  // namespace muster
