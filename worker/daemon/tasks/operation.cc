#include "worker/daemon/tasks/operation.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "common/status.h"
#include "proto/collective.h"
#include "worker/comm/call.h"
#include "worker/tree/cuda/gpu.h"

namespace muster {
namespace {

// The protocol lists both in the same order.
DataType ToDataType(v1::Collective::Type type) { return static_cast<DataType>(type - 1); }
ReduceOp ToReduceOp(v1::Collective::Op op) { return static_cast<ReduceOp>(op); }

}  // namespace

Operation::Operation(Group group, const v1::Collective& collective, Gpu* gpu)
    : group_(std::move(group)),
      collective_(collective),
      counts_(collective.counts().begin(), collective.counts().end()),
      gpu_(gpu),
      in_place_(collective.kind() == v1::Collective::KIND_BROADCAST &&
                collective.root() == group_.rank()) {}

absl::StatusOr<Operation> Operation::Prepare(const Group& group, const v1::Collective& collective,
                                             int64_t count, Gpu* gpu) {
  // Here, because every rank must take part in opening, and some take no part in a send.
  MUSTER_RETURN_IF_ERROR(
      group.GetCommunicator(gpu != nullptr ? Memory::kCuda : Memory::kHost).status());
  Operation operation(group, collective, gpu);
  MUSTER_ASSIGN_OR_RETURN(
      operation.input_,
      operation.Allocate(operation.in_place_ ? 0 : InputCount(collective, count, group.rank())));
  MUSTER_ASSIGN_OR_RETURN(operation.output_,
                          operation.Allocate(OutputCount(collective, count, group.rank())));
  return operation;
}

absl::StatusOr<Operation::Array> Operation::Allocate(size_t count) const {
  const DataType type = ToDataType(collective_.type());
  Array array = {.bytes = count * SizeOf(type)};
  const size_t room = std::max<size_t>(array.bytes, 1);
  if (gpu_ == nullptr) {
    array.host.reset(::operator new(room), [](void* memory) { ::operator delete(memory); });
    array.buffer = Buffer(array.host.get(), count, type);
  } else {
    MUSTER_ASSIGN_OR_RETURN(array.host, gpu_->AllocatePinned(room));
    MUSTER_ASSIGN_OR_RETURN(array.device, gpu_->Allocate(room));
    gpu_->Zero(array.device.get(), room);
    array.buffer = OnGpu(array.device.get(), count, gpu_->stream(), type);
  }
  std::memset(array.host.get(), 0, room);
  return array;
}

absl::Status Operation::Run() {
  const Array& source = in_place_ ? output_ : input_;
  if (gpu_ != nullptr) gpu_->Copy(source.device.get(), source.host.get(), source.bytes);
  MUSTER_RETURN_IF_ERROR(Start());
  if (gpu_ != nullptr) gpu_->Copy(output_.host.get(), output_.device.get(), output_.bytes);
  return Wait();
}

absl::Status Operation::Start() const {
  const Buffer& send = input_.buffer;
  const Buffer& receive = output_.buffer;
  const ReduceOp op = ToReduceOp(collective_.op());
  const int rank = group_.rank();
  const int size = group_.size();
  const int root = collective_.root();
  switch (collective_.kind()) {
    case v1::Collective::KIND_ALL_REDUCE:
      return group_.AllReduce(send, receive, op);
    case v1::Collective::KIND_REDUCE:
      return group_.Reduce(send, receive, root, op);
    case v1::Collective::KIND_BROADCAST:
      return group_.Broadcast(receive, root);
    case v1::Collective::KIND_ALL_GATHER:
      return group_.AllGather(send, receive, counts_);
    case v1::Collective::KIND_REDUCE_SCATTER:
      return group_.ReduceScatter(send, receive, op, counts_);
    case v1::Collective::KIND_ALL_TO_ALL:
      return group_.AllToAll(send, receive);
    case v1::Collective::KIND_SEND:
      if (rank == root) return group_.Send(send, collective_.peer());
      return rank == collective_.peer() ? group_.Receive(receive, root) : absl::OkStatus();
    case v1::Collective::KIND_SEND_RECEIVE:
      return group_.SendReceive(send, (rank + 1) % size, receive, (rank + size - 1) % size);
    case v1::Collective::KIND_BARRIER: {
      MUSTER_ASSIGN_OR_RETURN(Communicator* const comm, group_.GetCommunicator(send.memory));
      return comm->Barrier(send.stream);
    }
    default:
      return absl::UnimplementedError("this worker does not know the collective");
  }
}

absl::Status Operation::Wait() const {
  if (gpu_ == nullptr) return absl::OkStatus();
  MUSTER_RETURN_IF_ERROR(group_.Wait(gpu_->stream()));
  return gpu_->status();
}

}  // namespace muster
