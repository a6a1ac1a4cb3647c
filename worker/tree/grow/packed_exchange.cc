#include "worker/tree/grow/packed_exchange.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <utility>

#include "common/status.h"
#include "worker/tree/cpu/parallel.h"

namespace muster {
namespace {

// What a rank sends beyond its guess, to all its peers together: less than a second trip costs.
constexpr size_t kSpareWords = 4 << 10;
// Past this, a wrong guess costs more than a trip to agree on the length.
constexpr size_t kMostGuessedWords = 256 << 10;

// Where a block is in its message.
struct Entry {
  uint64_t offset : 62;  // 0 if the block is in the other message.
  uint64_t narrow : 1;
  uint64_t sparse : 1;
};

// A message has these two words, an entry for each node, and then blocks. Both are the most that
// its sender has for any one owner, so every rank learns the same maximum.
enum HeaderWord { kAllWords, kUnsentWords, kHeaderWords };

size_t MessageWords(size_t nodes, size_t room) { return kHeaderWords + nodes + room; }

}  // namespace

size_t PackedExchange::BufferWords(const HistogramLayout& layout, size_t nodes) {
  return 2 * MessageWords(nodes, nodes * layout.capacity() * kMaxWordsPerEntry) * layout.owners();
}

PackedExchange::PackedExchange(Communicator& rows, const HistogramLayout& layout,
                               std::span<uint64_t> buffer)
    : rows_(rows),
      layout_(layout),
      outgoing_(buffer.first(buffer.size() / 2)),
      incoming_(buffer.last(buffer.size() / 2)) {}

absl::Status PackedExchange::Sum(const GradientSum* blocks, std::span<const BuildJob> jobs) {
  const size_t nodes = jobs.size();
  parcels_.clear();
  for (int owner = 0; owner < rows_.size(); ++owner) {
    for (size_t node = 0; node < nodes; ++node) {
      const GradientSum* block = blocks + parcels_.size() * layout_.block_size();
      parcels_.push_back({.block = {block, layout_.used_by(owner)}, .sent = owner == rows_.rank()});
    }
  }
  const GradientSum* own = parcels_[rows_.rank() * nodes].block.data();
  size_t room = GuessRoom(nodes);
  do {
    const size_t length = MessageWords(nodes, room);
    Write(nodes, room);
    MUSTER_RETURN_IF_ERROR(
        rows_.AllToAll(outgoing_.data(), incoming_.data(), length, DataType::kUint64, nullptr));
    Read(jobs, room, std::exchange(own, nullptr));
    const auto most = [&](HeaderWord word) {
      uint64_t words = 0;
      for (int rank = 0; rank < rows_.size(); ++rank) {
        words = std::max(words, incoming_[rank * length + word]);
      }
      return words;
    };
    words_per_node_ = most(kAllWords) / nodes;
    room = most(kUnsentWords);
  } while (room > 0);
  return absl::OkStatus();
}

size_t PackedExchange::GuessRoom(size_t nodes) const {
  const size_t peers = rows_.size() - 1;
  const size_t guess = nodes * words_per_node_;
  if (guess * peers > kMostGuessedWords) return 0;
  return std::min(guess + kSpareWords / peers, nodes * layout_.block_size() * kMaxWordsPerEntry);
}

void PackedExchange::Write(size_t nodes, size_t room) {
  const size_t length = MessageWords(nodes, room);
  std::vector<std::atomic<size_t>> claimed(rows_.size());
  // A block is planned and packed in one task, while it is in the cache.
  ParallelFor(std::ssize(parcels_), [&](int64_t task, int /*thread*/) {
    Parcel& parcel = parcels_[task];
    const size_t owner = task / nodes;
    uint64_t* const message = &outgoing_[owner * length];
    uint64_t& entry = message[kHeaderWords + task % nodes] = 0;
    if (parcel.sent) return;
    if (parcel.plan.words == 0) parcel.plan = PlanPacking(parcel.block);
    const auto [packing, words] = parcel.plan;
    const size_t offset = MessageWords(nodes, claimed[owner].fetch_add(words));
    if (offset + words > length) return;
    Pack(parcel.block, packing, message + offset);
    entry = std::bit_cast<uint64_t>(Entry{offset, packing.narrow, packing.sparse});
    parcel.sent = true;
  });

  size_t most = 0;
  size_t most_unsent = 0;
  for (int owner = 0; owner < rows_.size(); ++owner) {
    size_t all = 0;
    size_t unsent = 0;
    for (const Parcel& parcel : std::span(parcels_).subspan(owner * nodes, nodes)) {
      all += parcel.plan.words;
      if (!parcel.sent) unsent += parcel.plan.words;
    }
    most = std::max(most, all);
    most_unsent = std::max(most_unsent, unsent);
  }
  for (int owner = 0; owner < rows_.size(); ++owner) {
    outgoing_[owner * length + kAllWords] = most;
    outgoing_[owner * length + kUnsentWords] = most_unsent;
  }
}

void PackedExchange::Read(std::span<const BuildJob> jobs, size_t room,
                          const GradientSum* own) const {
  const size_t length = MessageWords(jobs.size(), room);
  ParallelFor(std::ssize(jobs), [&](int64_t node, int /*thread*/) {
    const std::span sums(jobs[node].blocks, layout_.used_by(rows_.rank()));
    if (own != nullptr) std::copy_n(own + node * layout_.block_size(), sums.size(), sums.begin());
    for (int rank = 0; rank < rows_.size(); ++rank) {
      const uint64_t* const message = &incoming_[rank * length];
      const auto entry = std::bit_cast<Entry>(message[kHeaderWords + node]);
      if (entry.offset == 0) continue;
      AddPacked(message + entry.offset, {entry.narrow != 0, entry.sparse != 0}, sums);
    }
  });
}

}  // namespace muster
