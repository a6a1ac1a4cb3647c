#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <absl/status/status.h>

#include "worker/comm/communicator.h"
#include "worker/tree/grow/packed_histogram.h"
#include "worker/tree/histogram_layout.h"
#include "worker/tree/kernels.h"

namespace muster {

// The reduce-scatter of histograms between CPU ranks, with each block packed as its sender sees
// fit. Ranks must agree on a message's length before they send it, and to ask would cost a trip.
// So they go by the last exchange, and send a second message only if a block found no room.
class PackedExchange {
 public:
  // The memory for messages about up to `nodes` nodes.
  static size_t BufferWords(const HistogramLayout& layout, size_t nodes);

  // All three outlive the exchange.
  PackedExchange(Communicator& rows, const HistogramLayout& layout, std::span<uint64_t> buffer);

  // `blocks` is [owner][job][block]. Writes the sum of every rank's block for this one to each job.
  absl::Status Sum(const GradientSum* blocks, std::span<const BuildJob> jobs);

 private:
  // One block for one owner.
  struct Parcel {
    std::span<const GradientSum> block;
    PackingPlan plan;  // Of no words until it is made.
    bool sent = false;
  };

  size_t GuessRoom(size_t nodes) const;
  // Fills the outgoing messages with the parcels that fit in `room` words.
  void Write(size_t nodes, size_t room);
  // Adds what has arrived to the jobs' blocks, after setting them to `own` unless that is null.
  void Read(std::span<const BuildJob> jobs, size_t room, const GradientSum* own) const;

  Communicator& rows_;
  const HistogramLayout& layout_;
  std::span<uint64_t> outgoing_;
  std::span<uint64_t> incoming_;
  std::vector<Parcel> parcels_;  // [owner][node]
  size_t words_per_node_ = 0;    // In the last exchange's longest message. The same on every rank.
};

}  // namespace muster
