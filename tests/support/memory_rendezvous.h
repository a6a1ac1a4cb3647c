#pragma once

#include <memory>
#include <string>
#include <vector>

#include "worker/comm/rendezvous.h"

namespace muster {

// A rendezvous through memory, among threads or among the processes forked after its creation.
class MemoryRendezvous final : public Rendezvous {
 public:
  // One side for each rank.
  static std::vector<std::unique_ptr<MemoryRendezvous>> Create(int size);

  int rank() const override { return rank_; }
  int size() const override { return size_; }
  absl::StatusOr<std::string> Broadcast(std::string value) override;
  absl::StatusOr<std::vector<std::string>> AllGather(std::string value) override;
  absl::Status status() const override;

  // Makes status(), and the waits of every side, CANCELLED.
  void CallOff();

 private:
  struct Seat;

  MemoryRendezvous(std::shared_ptr<Seat[]> seats, int rank, int size);

  std::shared_ptr<Seat[]> seats_;
  int rank_;
  int size_;
};

}  // namespace muster
