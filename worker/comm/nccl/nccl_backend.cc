#include "worker/comm/nccl/nccl_backend.h"

#include <algorithm>
#include <array>
#include <functional>
#include <utility>
#include <vector>

#include "common/status.h"
#include "worker/comm/checked_communicator.h"
#include "worker/comm/nccl/nccl_handle.h"
#include "worker/comm/opening.h"
#include "worker/comm/relayed_error.h"

namespace muster {
namespace {

// In the order of DataType and ReduceOp.
constexpr std::array kNcclTypes = {ncclInt8,   ncclUint8,   ncclInt32,    ncclUint32,  ncclInt64,
                                   ncclUint64, ncclFloat16, ncclBfloat16, ncclFloat32, ncclFloat64};
constexpr std::array kNcclOps = {ncclSum, ncclProd, ncclMin, ncclMax, ncclAvg};

// The NCCL calls that make up one Call. Empty transfers are left out, by both ends alike.
class Issuer {
 public:
  Issuer(const NcclHandle& handle, const Call& call, int size, ncclComm_t comm, Stream stream)
      : handle_(handle),
        api_(handle.api()),
        call_(call),
        size_(size),
        comm_(comm),
        stream_(stream),
        send_(static_cast<const std::byte*>(call.send)),
        receive_(static_cast<std::byte*>(call.receive)),
        type_(kNcclTypes[static_cast<int>(call.type)]),
        // One rank's average is its sum, and NCCL's own can leave the last elements unwritten.
        op_(size == 1 ? ncclSum : kNcclOps[static_cast<int>(call.op)]) {}

  ncclResult_t Issue() const {
    const size_t count = call_.count;
    switch (call_.collective) {
      case Collective::kAllReduce:
        return api_.AllReduce(send_, receive_, count, type_, op_, comm_, stream_);
      case Collective::kReduce:
        return api_.Reduce(send_, receive_, count, type_, op_, call_.root, comm_, stream_);
      case Collective::kBroadcast:
        return api_.Broadcast(send_, receive_, count, type_, call_.root, comm_, stream_);
      case Collective::kReduceScatter:
        return ReduceScatter();
      case Collective::kAllGather:
        return AllGather();
      case Collective::kAllToAll:
        return AllToAll();
      case Collective::kBarrier:
        return api_.AllReduce(handle_.scratch(), handle_.scratch(), 1, ncclUint8, ncclMax, comm_,
                              stream_);
      default:
        return InGroup(2, [&](int step) {
          return step == 0 ? Send(send_, count, call_.to)
                           : Receive(receive_, call_.receive_count, call_.from);
        });
    }
  }

 private:
  // Makes the calls step(0) to step(steps - 1) one operation. The group is closed come what may.
  ncclResult_t InGroup(int steps, absl::FunctionRef<ncclResult_t(int)> step) const {
    const auto accepted = [](ncclResult_t r) { return r == ncclSuccess || r == ncclInProgress; };
    ncclResult_t result = api_.GroupStart();
    for (int i = 0; i < steps && accepted(result); ++i) result = step(i);
    const ncclResult_t ended = api_.GroupEnd();
    return accepted(result) ? ended : result;
  }

  // NCCL takes only even blocks. Uneven ones go as an operation for each root.
  bool IsEven() const {
    return std::ranges::adjacent_find(call_.counts, std::not_equal_to()) == call_.counts.end();
  }

  ncclResult_t ForEachBlock(absl::FunctionRef<ncclResult_t(int, size_t)> operation) const {
    size_t offset = 0;
    return InGroup(size_, [&](int root) {
      const size_t bytes = call_.counts[root] * SizeOf(call_.type);
      return bytes == 0 ? ncclSuccess : operation(root, std::exchange(offset, offset + bytes));
    });
  }

  ncclResult_t ReduceScatter() const {
    if (IsEven()) {
      return api_.ReduceScatter(send_, receive_, call_.counts[0], type_, op_, comm_, stream_);
    }
    return ForEachBlock([&](int root, size_t offset) {
      return api_.Reduce(send_ + offset, receive_, call_.counts[root], type_, op_, root, comm_,
                         stream_);
    });
  }

  ncclResult_t AllGather() const {
    if (IsEven()) return api_.AllGather(send_, receive_, call_.counts[0], type_, comm_, stream_);
    return ForEachBlock([&](int root, size_t offset) {
      return api_.Broadcast(send_, receive_ + offset, call_.counts[root], type_, root, comm_,
                            stream_);
    });
  }

  ncclResult_t AllToAll() const {
    return InGroup(2 * size_, [&](int step) {
      const int peer = step / 2;
      const size_t offset = peer * call_.count * SizeOf(call_.type);
      return step % 2 == 0 ? Send(send_ + offset, call_.count, peer)
                           : Receive(receive_ + offset, call_.count, peer);
    });
  }

  ncclResult_t Send(const void* data, size_t count, int to) const {
    return count == 0 ? ncclSuccess : api_.Send(data, count, type_, to, comm_, stream_);
  }

  ncclResult_t Receive(void* data, size_t count, int from) const {
    return count == 0 ? ncclSuccess : api_.Recv(data, count, type_, from, comm_, stream_);
  }

  const NcclHandle& handle_;
  const NcclApi& api_;
  const Call& call_;
  const int size_;
  ncclComm* const comm_;
  CUstream_st* const stream_;
  const std::byte* const send_;
  std::byte* const receive_;
  const ncclDataType_t type_;
  const ncclRedOp_t op_;
};

class NcclCommunicator final : public CheckedCommunicator {
 public:
  NcclCommunicator(int rank, int size, std::unique_ptr<NcclHandle> handle)
      : CheckedCommunicator(rank, size, Memory::kCuda), handle_(std::move(handle)) {}

  absl::Status Wait(Stream stream) override { return handle_->Wait(stream); }
  void Abort(absl::Status reason) override { handle_->Abort(std::move(reason)); }

  const NcclHandle& handle() const { return *handle_; }

 private:
  absl::Status Run(const Call& call) override {
    return handle_->Launch(call.stream, [&](ncclComm_t comm, Stream stream) {
      return Issuer(*handle_, call, size(), comm, stream).Issue();
    });
  }

  const std::unique_ptr<NcclHandle> handle_;
};

absl::StatusOr<std::unique_ptr<NcclHandle>> Prepare(const CommunicatorOptions& options) {
  MUSTER_ASSIGN_OR_RETURN(const NcclApi api, LoadNccl(options.nccl_library, options.local_address));
  CudaRuntime& cuda = options.cuda_runtime != nullptr ? *options.cuda_runtime : RealCudaRuntime();
  return NcclHandle::Create(api, cuda, options.cuda_device, options.timeout);
}

absl::StatusOr<std::string> VersionOf(const absl::StatusOr<std::unique_ptr<NcclHandle>>& handle) {
  MUSTER_RETURN_IF_ERROR(handle.status());
  const NcclApi& api = (*handle)->api();
  int version = 0;
  MUSTER_RETURN_IF_ERROR(api.ToStatus(api.GetVersion(&version)));
  return absl::StrFormat("%d.%d.%d", version / 10000, version / 100 % 100, version % 100);
}

// An id that is never used leaks a thread, so it is made only once every rank is ready to use it.
absl::StatusOr<ncclUniqueId> AgreeOnId(Rendezvous& rendezvous, const CommunicatorOptions& options,
                                       const absl::StatusOr<std::string>& version) {
  MUSTER_ASSIGN_OR_RETURN(const std::vector<std::string> versions,
                          AllGatherResults(rendezvous, version));
  for (int rank = 1; rank < std::ssize(versions); ++rank) {
    if (versions[rank] == versions[0]) continue;
    const absl::Status odd_one =
        Error(absl::StatusCode::kFailedPrecondition, "rank 0 has NCCL %s, but rank %d has %s",
              versions[0], rank, versions[rank]);
    return rank == rendezvous.rank() ? odd_one : Relayed(odd_one);
  }
  MUSTER_ASSIGN_OR_RETURN(
      const std::string bytes,
      BroadcastResult(rendezvous,
                      rendezvous.rank() == 0 ? MakeNcclUniqueId(options) : std::string()));
  ncclUniqueId id{};
  bytes.copy(id.internal, sizeof(id.internal));
  return id;
}

}  // namespace

CommunicatorOrError OpenNccl(Rendezvous& rendezvous, const CommunicatorOptions& options) {
  absl::StatusOr<std::unique_ptr<NcclHandle>> prepared = Prepare(options);
  MUSTER_ASSIGN_OR_RETURN(const ncclUniqueId id,
                          AgreeOnId(rendezvous, options, VersionOf(prepared)));
  std::unique_ptr<NcclHandle> handle = *std::move(prepared);
  MUSTER_RETURN_IF_ERROR(handle->Connect(id, rendezvous, [&](ncclComm_t comm, Stream stream) {
    const Call barrier{.collective = Collective::kBarrier};
    return Issuer(*handle, barrier, rendezvous.size(), comm, stream).Issue();
  }));
  return std::make_unique<NcclCommunicator>(rendezvous.rank(), rendezvous.size(),
                                            std::move(handle));
}

absl::StatusOr<std::string> MakeNcclUniqueId(const CommunicatorOptions& options) {
  MUSTER_ASSIGN_OR_RETURN(const NcclApi api, LoadNccl(options.nccl_library, options.local_address));
  ncclUniqueId id;
  MUSTER_RETURN_IF_ERROR(api.ToStatus(api.GetUniqueId(&id)));
  return std::string(id.internal, sizeof(id.internal));
}

absl::StatusOr<ncclComm*> RawNcclCommunicator(Communicator& comm) {
  const auto* nccl = dynamic_cast<NcclCommunicator*>(&comm);
  if (nccl == nullptr) return InvalidArgument("the communicator's backend is not NCCL");
  return nccl->handle().raw();
}

}  // namespace muster
