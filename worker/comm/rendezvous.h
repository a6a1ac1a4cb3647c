#pragma once

#include <string>
#include <vector>

#include <absl/status/status.h>
#include <absl/status/statusor.h>

namespace muster {

// How the ranks of a group reach each other before they have a communicator. One object serves one
// attempt to open one communicator. Every rank makes the same calls in the same order; the calls
// block, up to a deadline. Values may be secrets, and are never logged or stored.
class Rendezvous {
 public:
  virtual ~Rendezvous() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;

  // Returns rank 0's `value` on every rank. The other ranks' `value` is not read.
  virtual absl::StatusOr<std::string> Broadcast(std::string value) = 0;

  // Returns every rank's `value`, in rank order.
  virtual absl::StatusOr<std::vector<std::string>> AllGather(std::string value) = 0;

  // OK until the attempt is called off, as when a member is lost. Cheap enough to poll.
  virtual absl::Status status() const = 0;
};

}  // namespace muster
