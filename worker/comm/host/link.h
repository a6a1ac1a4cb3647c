// A connection between two host ranks.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

#include <absl/status/status.h>
#include <absl/time/time.h>

#include "common/status.h"

namespace muster {

using Bytes = std::span<const std::byte>;

// std::ranges::copy moves constant bytes one at a time in libstdc++ 12.
inline void CopyBytes(Bytes from, std::byte* to) { std::copy(from.begin(), from.end(), to); }

// What both ends must agree on for their calls to match. It travels with every message.
struct Signature {
  uint64_t count = 0;
  uint64_t detail = 0;  // the root, a digest of uneven counts, or the count flowing the other way
  uint16_t collective = 0;
  uint16_t type = 0;
  uint32_t op = 0;

  bool operator==(const Signature&) const = default;
};

static_assert(std::has_unique_object_representations_v<Signature>, "padding would be sent");

struct Message {
  Signature signature;
  Bytes payload;
};

// What every link of a rank has in common.
struct LinkOptions {
  int rank = 0;
  size_t capacity = 0;
  absl::Duration timeout;
};

// The two ends move in step: each posts a message, then awaits the other's. So a few fixed cells
// are all the flow control there is, no message can overrun a buffer, and both ends see a mismatch.
class Link {
 public:
  // Payloads are aligned to this, and a link's capacity is a multiple of it.
  static constexpr size_t kAlignment = 32;

  virtual ~Link() = default;

  // Whether an end may post its next message before it awaits the present one.
  virtual bool pipelined() const = 0;

  // The payload fits the link's capacity, and stays unchanged until the matching Await, or Close,
  // has returned. That Await reports a failure.
  virtual void Post(const Message& message) = 0;

  // The payload stays valid until the next Post or Await.
  virtual absl::Status Await(Message& message) = 0;

  // Fails the waits at both ends, now and later. Safe from any thread, and to repeat.
  virtual void Close() = 0;
};

inline absl::Status PeerLost(int peer) {
  return Error(absl::StatusCode::kUnavailable, "lost the connection to rank %d of the group", peer);
}

inline absl::Status PeerLate(int peer, absl::Duration timeout) {
  return Error(absl::StatusCode::kDeadlineExceeded, "rank %d of the group did not answer within %s",
               peer, absl::FormatDuration(timeout));
}

}  // namespace muster
