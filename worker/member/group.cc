#include "worker/member/group.h"

#include <algorithm>
#include <numeric>

#include <absl/strings/str_join.h>

#include "common/status.h"
#include "worker/comm/call.h"
#include "worker/comm/nccl/nccl_backend.h"
#include "worker/member/group_rendezvous.h"
#include "worker/member/watched_communicator.h"
#include "worker/member/world_state.h"

namespace muster {
namespace {

// A broadcast's root need not wait, and its next attempt would call off a slower rank's. Opening a
// communicator ends with a collective; a program's own rendezvous may not, so here the root waits.
class LockstepRendezvous final : public Rendezvous {
 public:
  explicit LockstepRendezvous(GroupRendezvous attempt) : attempt_(std::move(attempt)) {}

  int rank() const override { return attempt_.rank(); }
  int size() const override { return attempt_.size(); }
  absl::Status status() const override { return attempt_.status(); }
  absl::StatusOr<std::vector<std::string>> AllGather(std::string value) override {
    return attempt_.AllGather(std::move(value));
  }
  absl::StatusOr<std::string> Broadcast(std::string value) override {
    MUSTER_ASSIGN_OR_RETURN(value, attempt_.Broadcast(std::move(value)));
    MUSTER_RETURN_IF_ERROR(AllGather("").status());
    return value;
  }

 private:
  GroupRendezvous attempt_;
};

absl::Status CheckLength(const char* name, ConstBuffer buffer, size_t expected) {
  if (buffer.count == expected) return absl::OkStatus();
  return InvalidArgument("`%s` has %d elements, and needs %d", name, buffer.count, expected);
}

// The lengths of the blocks of `whole`, of which this rank's is `part`.
absl::StatusOr<std::vector<size_t>> Blocks(const Group& group, std::span<const size_t> counts,
                                           ConstBuffer part, ConstBuffer whole) {
  std::vector<size_t> blocks(counts.begin(), counts.end());
  if (blocks.empty()) blocks.assign(group.size(), part.count);
  if (std::ssize(blocks) != group.size()) {
    return InvalidArgument("a group of %d got %d counts", group.size(), blocks.size());
  }
  const size_t total = std::reduce(blocks.begin(), blocks.end());
  if (part.count == blocks[group.rank()] && whole.count == total) return blocks;
  return InvalidArgument("the buffers have %d and %d elements, and need %d and %d", part.count,
                         whole.count, blocks[group.rank()], total);
}

absl::StatusOr<WorldState*> WorldOf(const GroupState& group) {
  if (group.world != nullptr) return group.world;
  return Error(absl::StatusCode::kFailedPrecondition, "group '%s' has been destroyed", group.name);
}

}  // namespace

const std::string& Group::name() const { return state_->name; }
int Group::rank() const { return state_->rank; }
int Group::size() const { return state_->ranks.size(); }
const std::vector<int>& Group::ranks() const { return state_->ranks.global_ranks(); }

absl::StatusOr<int> Group::ToWorldRank(int group_rank) const {
  return state_->ranks.GlobalRank(group_rank);
}

absl::StatusOr<int> Group::ToGroupRank(int world_rank) const {
  return state_->ranks.GroupRank(world_rank);
}

absl::Status Group::AllReduce(Buffer values, ReduceOp op) const {
  return AllReduce(values, values, op);
}

absl::Status Group::AllReduce(ConstBuffer send, Buffer receive, ReduceOp op) const {
  MUSTER_RETURN_IF_ERROR(CheckLength("receive", receive, send.count));
  MUSTER_ASSIGN_OR_RETURN(Communicator* const comm, GetCommunicator(send, receive));
  return comm->AllReduce(send.data, receive.data, send.count, send.type, op, send.stream);
}

absl::Status Group::Reduce(ConstBuffer send, Buffer receive, int root, ReduceOp op) const {
  if (rank() != root) receive = Buffer(nullptr, send.count, send.type, send.memory, send.stream);
  MUSTER_RETURN_IF_ERROR(CheckLength("receive", receive, send.count));
  MUSTER_ASSIGN_OR_RETURN(Communicator* const comm, GetCommunicator(send, receive));
  return comm->Reduce(send.data, receive.data, send.count, send.type, op, root, send.stream);
}

absl::Status Group::Broadcast(Buffer values, int root) const {
  MUSTER_ASSIGN_OR_RETURN(Communicator* const comm, GetCommunicator(values.memory));
  return comm->Broadcast(values.data, values.count, values.type, root, values.stream);
}

absl::Status Group::BroadcastStrings(std::vector<std::string>& strings, int root) const {
  size_t count = strings.size();
  MUSTER_RETURN_IF_ERROR(Broadcast(count, root));
  std::vector<size_t> lengths(count);
  std::string joined;
  if (rank() == root) {
    std::ranges::transform(strings, lengths.begin(), &std::string::size);
    joined = absl::StrJoin(strings, "");
  }
  MUSTER_RETURN_IF_ERROR(Broadcast(lengths, root));
  joined.resize(std::reduce(lengths.begin(), lengths.end()));
  MUSTER_RETURN_IF_ERROR(Broadcast(joined, root));
  if (rank() == root) return absl::OkStatus();

  strings.clear();
  for (size_t offset = 0; const size_t length : lengths) {
    strings.push_back(joined.substr(offset, length));
    offset += length;
  }
  return absl::OkStatus();
}

absl::Status Group::AllGather(ConstBuffer send, Buffer receive,
                              std::span<const size_t> counts) const {
  MUSTER_ASSIGN_OR_RETURN(const std::vector<size_t> blocks, Blocks(*this, counts, send, receive));
  MUSTER_ASSIGN_OR_RETURN(Communicator* const comm, GetCommunicator(send, receive));
  return comm->AllGather(send.data, receive.data, blocks, send.type, send.stream);
}

absl::Status Group::ReduceScatter(ConstBuffer send, Buffer receive, ReduceOp op,
                                  std::span<const size_t> counts) const {
  MUSTER_ASSIGN_OR_RETURN(const std::vector<size_t> blocks, Blocks(*this, counts, receive, send));
  MUSTER_ASSIGN_OR_RETURN(Communicator* const comm, GetCommunicator(send, receive));
  return comm->ReduceScatter(send.data, receive.data, blocks, send.type, op, send.stream);
}

absl::Status Group::AllToAll(ConstBuffer send, Buffer receive) const {
  if (send.count % size() != 0) {
    return InvalidArgument("%d elements do not divide among %d ranks", send.count, size());
  }
  MUSTER_RETURN_IF_ERROR(CheckLength("receive", receive, send.count));
  MUSTER_ASSIGN_OR_RETURN(Communicator* const comm, GetCommunicator(send, receive));
  return comm->AllToAll(send.data, receive.data, send.count / size(), send.type, send.stream);
}

absl::Status Group::SendReceive(ConstBuffer send, int to, Buffer receive, int from) const {
  MUSTER_ASSIGN_OR_RETURN(Communicator* const comm, GetCommunicator(send, receive));
  return comm->SendReceive(send.data, send.count, to, receive.data, receive.count, from, send.type,
                           send.stream);
}

absl::Status Group::Send(ConstBuffer values, int to) const {
  MUSTER_ASSIGN_OR_RETURN(Communicator* const comm, GetCommunicator(values.memory));
  return comm->Send(values.data, values.count, values.type, to, values.stream);
}

absl::Status Group::Receive(Buffer values, int from) const {
  MUSTER_ASSIGN_OR_RETURN(Communicator* const comm, GetCommunicator(values.memory));
  return comm->Receive(values.data, values.count, values.type, from, values.stream);
}

absl::Status Group::Wait(Stream stream) const {
  MUSTER_ASSIGN_OR_RETURN(Communicator* const comm, GetCommunicator(Memory::kCuda));
  return comm->Wait(stream);
}

absl::Status Group::Barrier(std::optional<absl::Duration> timeout) const {
  MUSTER_ASSIGN_OR_RETURN(WorldState* const world, WorldOf(*state_));
  v1::Request request;
  request.mutable_barrier()->set_group(name());
  request.mutable_barrier()->set_number(state_->barriers_passed);
  const absl::Status outcome = world->Call(std::move(request), timeout).status();
  if (absl::IsDeadlineExceeded(outcome)) return world->session().Diagnose(outcome);
  MUSTER_RETURN_IF_ERROR(outcome);
  ++state_->barriers_passed;
  return absl::OkStatus();
}

absl::StatusOr<Communicator*> Group::GetCommunicator(Memory memory) const {
  std::shared_ptr<Communicator>& comm = state_->communicator(memory);
  if (comm == nullptr) {
    MUSTER_ASSIGN_OR_RETURN(WorldState* const world, WorldOf(*state_));
    MUSTER_ASSIGN_OR_RETURN(comm, world->OpenCommunicator(*this, memory));
  }
  return comm.get();
}

absl::StatusOr<Communicator*> Group::GetCommunicator(ConstBuffer send, ConstBuffer receive) const {
  if (send.type != receive.type) {
    return InvalidArgument("one buffer has %s, and the other %s", Name(send.type),
                           Name(receive.type));
  }
  if (send.memory != receive.memory || send.stream != receive.stream) {
    return InvalidArgument("the two buffers differ in their memory or their stream");
  }
  return GetCommunicator(send.memory);
}

absl::StatusOr<ncclComm*> Group::GetNcclComm() const {
  MUSTER_ASSIGN_OR_RETURN(Communicator* const comm, GetCommunicator(Memory::kCuda));
  return RawNcclCommunicator(BackendOf(*comm));
}

absl::StatusOr<std::unique_ptr<Rendezvous>> Group::NewRendezvous() const {
  MUSTER_ASSIGN_OR_RETURN(WorldState* const world, WorldOf(*state_));
  return std::make_unique<LockstepRendezvous>(GroupRendezvous(
      world->session(), world->epoch(), name(), ++state_->attempts, rank(), size()));
}

}  // namespace muster
