#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include "worker/comm/communicator.h"
#include "worker/comm/rendezvous.h"
#include "worker/member/buffer.h"

struct ncclComm;

namespace muster {

struct GroupState;

// A named, ordered list of a world's ranks, which includes this one. A cheap handle: copies are the
// same group. Once the group or its world is destroyed, its collectives are FAILED_PRECONDITION.
//
// All members make the same collective calls in the same order. Ranks here are group ranks. The
// buffers choose the backend, which is opened on first use: a call on host memory has finished when
// it returns, and one on GPU memory is queued on the buffers' stream. See Communicator for errors.
class Group {
 public:
  explicit Group(std::shared_ptr<GroupState> state) : state_(std::move(state)) {}

  const std::string& name() const;
  int rank() const;
  int size() const;

  // The members' world ranks, by group rank.
  const std::vector<int>& ranks() const;
  // OUT_OF_RANGE for a rank beyond the group.
  absl::StatusOr<int> ToWorldRank(int group_rank) const;
  // NOT_FOUND for a rank that is not a member.
  absl::StatusOr<int> ToGroupRank(int world_rank) const;

  absl::Status AllReduce(Buffer values, ReduceOp op = ReduceOp::kSum) const;
  absl::Status AllReduce(ConstBuffer send, Buffer receive, ReduceOp op = ReduceOp::kSum) const;
  // Only the root's `receive` is used, and it may be the same as `send`.
  absl::Status Reduce(ConstBuffer send, Buffer receive, int root,
                      ReduceOp op = ReduceOp::kSum) const;
  absl::Status Broadcast(Buffer values, int root) const;
  // Replaces each other rank's list by the root's. Any number of strings, of any length.
  absl::Status BroadcastStrings(std::vector<std::string>& strings, int root) const;

  // In the next four, the buffers do not overlap.
  // `counts` has the length of each rank's `send`, and is needed only if they differ.
  absl::Status AllGather(ConstBuffer send, Buffer receive,
                         std::span<const size_t> counts = {}) const;
  // `counts` has the length of each rank's `receive`, and is needed only if they differ.
  absl::Status ReduceScatter(ConstBuffer send, Buffer receive, ReduceOp op = ReduceOp::kSum,
                             std::span<const size_t> counts = {}) const;
  // Block j of rank i's `send` becomes block i of rank j's `receive`.
  absl::Status AllToAll(ConstBuffer send, Buffer receive) const;
  // A send and a receive that advance together, as in a shift round a ring.
  absl::Status SendReceive(ConstBuffer send, int to, Buffer receive, int from) const;

  // Only the two ranks take part, once the group has been opened by a call that all made.
  absl::Status Send(ConstBuffer values, int to) const;
  absl::Status Receive(Buffer values, int from) const;

  // Blocks until the stream's work is done. Unlike cudaStreamSynchronize, it ends if a peer is
  // lost.
  absl::Status Wait(Stream stream) const;

  // Meets at the coordinator, so it opens no connection between the members. After a timeout the
  // rank still counts as present, and its next call waits for the same barrier.
  absl::Status Barrier(std::optional<absl::Duration> timeout = {}) const;

  // The backend's own interface, opened by all members if this is its first use. Groups with the
  // same ordered ranks share one, which lasts until the last of them is destroyed.
  absl::StatusOr<Communicator*> GetCommunicator(Memory memory) const;
  // The ncclComm_t under that. It is non-blocking, and the group still owns it: ask again after any
  // error.
  absl::StatusOr<ncclComm*> GetNcclComm() const;
  // Passes small values through the coordinator, to the members alone. Calls off the group's
  // earlier ones, and must not outlive the world.
  absl::StatusOr<std::unique_ptr<Rendezvous>> NewRendezvous() const;

 private:
  // The communicator for two buffers, once they are known to be alike.
  absl::StatusOr<Communicator*> GetCommunicator(ConstBuffer send, ConstBuffer receive) const;

  std::shared_ptr<GroupState> state_;
};

}  // namespace muster
