#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>

#include "worker/comm/communicator.h"
#include "worker/tree/histogram_layout.h"
#include "worker/tree/kernels.h"

namespace muster {

// The reduce-scatter of histograms between CPU ranks, with each block packed as its sender sees
// fit. Ranks must agree on a message's length before they send it, and to ask would cost a trip.
// So they go by the last exchange, and make a second trip only for what that leaves over.
class PackedExchange {
 public:
  // Builds this rank's part of some jobs' histograms, and returns it as [owner][job][block].
  using Builder = absl::FunctionRef<const GradientSum*(std::span<const BuildJob>)>;

  // The memory for messages about up to `nodes` nodes.
  static size_t BufferWords(const HistogramLayout& layout, size_t nodes);

  // All three outlive the exchange.
  PackedExchange(Communicator& rows, const HistogramLayout& layout, std::span<uint64_t> buffer);

  // Writes to each job's block the sum of what every rank builds for this one. A block stays
  // packed (see host_block.h) if the sum has at most `packed_rows`.
  absl::Status Sum(std::span<const BuildJob> jobs, Builder build, int64_t packed_rows);

 private:
  // A message holds the length of its sender's longest, an entry for each node, and then blocks.
  uint64_t* MessageTo(int rank) const { return &buffer_[rank * capacity_]; }
  uint64_t* MessageFrom(int rank) const { return MessageTo(rows_.size() + rank); }

  void Write(std::span<const BuildJob> jobs, Builder build);
  template <typename Entries>
  void Append(int owner, size_t node, Entries block);
  size_t GuessLength(size_t nodes) const;
  // Sends and receives these words of every message.
  absl::Status Trade(size_t begin, size_t end);
  void Read(std::span<const BuildJob> jobs, int64_t packed_rows) const;

  Communicator& rows_;
  const HistogramLayout& layout_;
  std::span<uint64_t> buffer_;
  size_t capacity_;                           // Of a message.
  std::vector<std::atomic<size_t>> lengths_;  // Of those being written.
  std::vector<uint64_t> staging_;
  size_t words_per_node_ = 0;  // In the last exchange's longest message. The same on every rank.
};

}  // namespace muster
