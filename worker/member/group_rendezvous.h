#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "worker/comm/rendezvous.h"
#include "worker/member/epoch.h"
#include "worker/member/session.h"

namespace muster {

// One attempt of one group, through the coordinator.
class GroupRendezvous final : public Rendezvous {
 public:
  GroupRendezvous(Session& session, const Epoch& epoch, std::string group, uint32_t attempt,
                  int rank, int size);

  int rank() const override { return rank_; }
  int size() const override { return size_; }
  absl::StatusOr<std::string> Broadcast(std::string value) override;
  absl::StatusOr<std::vector<std::string>> AllGather(std::string value) override;
  absl::Status status() const override { return epoch_.status(); }

 private:
  absl::StatusOr<std::vector<std::string>> Exchange(v1::Exchange::Kind kind, std::string value);

  Session& session_;
  const Epoch& epoch_;
  std::string group_;
  uint32_t attempt_;
  uint32_t step_ = 0;
  int rank_;
  int size_;
};

}  // namespace muster
