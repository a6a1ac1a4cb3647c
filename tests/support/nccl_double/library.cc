// The entry points of the double: NCCL's own, and two for tests/support/nccl_double.h.
#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "tests/support/nccl_double/fabric.h"
#include "worker/comm/nccl/cuda_runtime.h"

struct CUstream_st {};

namespace muster::nccl_double {
namespace {

struct ThreadState {
  int device = -1;
  int group_depth = 0;
  // What waits for the end of the outermost group.
  std::vector<std::pair<ncclComm*, Call>> calls;
  std::set<ncclComm*> aborts;
};
thread_local ThreadState thread;

// Holds the fabric's mutex.
class Locked {
 public:
  Fabric* operator->() const { return &Fabric::Get(); }

  void RequireLive(ncclComm* comm) const {
    Require((*this)->comms.contains(comm), "a handle is not used after it is freed");
  }

  void RequireReady(ncclComm* comm) const {
    RequireLive(comm);
    Require(comm->state != ncclInProgress, "a call in progress is polled to its end first");
    Require(comm->state == ncclSuccess, "a communicator that has failed is only aborted");
  }

 private:
  std::lock_guard<std::mutex> lock_{Fabric::Get().mutex};
};

DataType FromNccl(ncclDataType_t type) {
  using enum DataType;
  static const std::map<ncclDataType_t, DataType> types = {
      {ncclInt8, kInt8},       {ncclUint8, kUint8},       {ncclInt32, kInt32},
      {ncclUint32, kUint32},   {ncclInt64, kInt64},       {ncclUint64, kUint64},
      {ncclFloat16, kFloat16}, {ncclBfloat16, kBFloat16}, {ncclFloat32, kFloat32},
      {ncclFloat64, kFloat64}};
  return types.at(type);
}

ReduceOp FromNccl(ncclRedOp_t op) {
  using enum ReduceOp;
  static const std::map<ncclRedOp_t, ReduceOp> ops = {
      {ncclSum, kSum}, {ncclProd, kProduct}, {ncclMin, kMin}, {ncclMax, kMax}, {ncclAvg, kAverage}};
  return ops.at(op);
}

// `peer` is the root, or the other end of a transfer.
ncclResult_t Enqueue(Collective collective, const void* send, void* receive, size_t count,
                     ncclDataType_t type, ncclRedOp_t op, int peer, ncclComm* comm, Stream stream) {
  ncclGroupStart();
  {
    const Locked fabric;
    fabric.RequireReady(comm);
    Require(!comm->finalized, "nothing is issued after ncclCommFinalize");
    Require(peer >= 0 && peer < comm->size(), "an invalid argument, which sticks, is never passed");
    const Call call{collective,     send,         receive, count, 0,    {},
                    FromNccl(type), FromNccl(op), peer,    peer,  peer, stream};
    if (count > 0) thread.calls.emplace_back(comm, call);
  }
  return ncclGroupEnd();
}

void FinishAborts(const Locked& fabric) {
  std::set<ncclComm*> survivors = fabric->comms;
  std::erase_if(survivors, [](ncclComm* comm) { return thread.aborts.contains(comm); });
  for (ncclComm* comm : std::exchange(thread.aborts, {})) {
    for (const Operation& operation : comm->pending) {
      Require(!Fabric::IsBehind(operation, comm->device, survivors),
              "communicators with work on one stream are aborted in one group");
    }
    fabric->Free(comm);
  }
}

class Runtime final : public CudaRuntime {
 public:
  absl::Status SetDevice(int device) override {
    thread.device = device;
    return absl::OkStatus();
  }

  absl::StatusOr<void*> Allocate(size_t bytes) override { return std::calloc(bytes, 1); }
  void Free(void* memory) override { std::free(memory); }

  absl::StatusOr<Stream> CreateStream() override {
    return *Locked()->queued_streams.insert(new CUstream_st).first;
  }

  void DestroyStream(Stream stream) override {
    Locked()->queued_streams.erase(stream);
    delete stream;
  }

  absl::StatusOr<bool> IsIdle(Stream stream) override {
    const Locked fabric;
    fabric->Advance();
    return fabric->IsIdle(thread.device, stream);
  }
};

}  // namespace

extern "C" {

CudaRuntime* DoubleCudaRuntime() {
  static Runtime runtime;
  return &runtime;
}

int DoubleOpenHandles() { return static_cast<int>(Locked()->comms.size()); }

ncclResult_t ncclGetVersion(int* version) {
  *version = NCCL_VERSION_CODE;
  return ncclSuccess;
}

const char* ncclGetErrorString(ncclResult_t result) {
  return result == ncclRemoteError ? "a remote process exited" : "invalid usage";
}

const char* ncclGetLastError(ncclComm_t) { return ""; }

ncclResult_t ncclGetUniqueId(ncclUniqueId* uniqueId) {
  const Locked fabric;
  const uint64_t number = fabric->next_number++;
  fabric->unused_ids[number] = std::make_shared<Clique>();
  *uniqueId = {};
  std::memcpy(uniqueId->internal, &number, sizeof(number));
  return ncclSuccess;
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t* comm, int nranks, ncclUniqueId commId, int rank,
                                    ncclConfig_t* config) {
  const ncclConfig_t initial = NCCL_CONFIG_INITIALIZER;
  Require(config->magic == initial.magic, "a config starts from NCCL_CONFIG_INITIALIZER");
  Require(config->blocking == 0, "only a non-blocking communicator can be aborted");
  Require(thread.device >= 0, "the device is set before a communicator is made");
  Require(thread.group_depth == 0, "no group is left open");
  const Locked fabric;
  uint64_t number = 0;
  std::memcpy(&number, commId.internal, sizeof(number));
  Require(fabric->unused_ids.contains(number), "an id serves one attempt");
  const std::shared_ptr<Clique> clique = fabric->unused_ids[number];
  if (clique->joined.empty()) clique->members.resize(nranks);
  Require(std::ssize(clique->members) == nranks && clique->joined.insert(rank).second,
          "each rank joins once, with the same number of ranks");
  for (const ncclComm* member : clique->members) {
    Require(member == nullptr || member->device != thread.device, "each rank has its own GPU");
  }
  if (std::ssize(clique->joined) == nranks) fabric->unused_ids.erase(number);
  *comm = clique->members.at(rank) = new ncclComm{clique, rank, thread.device};
  fabric->comms.insert(*comm);
  return ncclInProgress;
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t* asyncError) {
  const Locked fabric;
  fabric.RequireLive(comm);
  // Work on a queued stream is left alone, so that a caller who does not wait for it misses it.
  if (fabric->StateOf(*comm) != ncclSuccess) fabric->Advance();
  *asyncError = comm->state = fabric->StateOf(*comm);
  return ncclSuccess;
}

ncclResult_t ncclCommFinalize(ncclComm_t comm) {
  const Locked fabric;
  fabric.RequireReady(comm);
  Require(!std::exchange(comm->finalized, true), "ncclCommFinalize is called once");
  comm->BeginCall();
  return ncclInProgress;
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
  const Locked fabric;
  fabric.RequireReady(comm);
  Require(comm->finalized, "ncclCommDestroy, which can block, follows ncclCommFinalize");
  fabric->Free(comm);
  return ncclSuccess;
}

ncclResult_t ncclCommAbort(ncclComm_t comm) {
  {
    const Locked fabric;
    fabric.RequireLive(comm);
    Require(comm->state != ncclInProgress || comm->caller == std::this_thread::get_id(),
            "no thread aborts another's call");
  }
  ncclGroupStart();
  thread.aborts.insert(comm);
  return ncclGroupEnd();
}

ncclResult_t ncclGroupStart() {
  ++thread.group_depth;
  return ncclSuccess;
}

ncclResult_t ncclGroupEnd() {
  Require(thread.group_depth > 0, "a group ends once");
  if (--thread.group_depth > 0) return ncclSuccess;
  const Locked fabric;
  if (!thread.aborts.empty()) FinishAborts(fabric);
  if (thread.calls.empty()) return ncclSuccess;
  const uint64_t launch = fabric->next_number++;
  for (const auto& [comm, call] : thread.calls) {
    comm->pending.push_back({call, launch});
    comm->BeginCall();
  }
  thread.calls.clear();
  return ncclInProgress;
}

ncclResult_t ncclAllReduce(const void* sendbuff, void* recvbuff, size_t count,
                           ncclDataType_t datatype, ncclRedOp_t op, ncclComm_t comm,
                           cudaStream_t stream) {
  return Enqueue(Collective::kAllReduce, sendbuff, recvbuff, count, datatype, op, 0, comm, stream);
}

ncclResult_t ncclReduce(const void* sendbuff, void* recvbuff, size_t count, ncclDataType_t datatype,
                        ncclRedOp_t op, int root, ncclComm_t comm, cudaStream_t stream) {
  return Enqueue(Collective::kReduce, sendbuff, recvbuff, count, datatype, op, root, comm, stream);
}

ncclResult_t ncclReduceScatter(const void* sendbuff, void* recvbuff, size_t recvcount,
                               ncclDataType_t datatype, ncclRedOp_t op, ncclComm_t comm,
                               cudaStream_t stream) {
  return Enqueue(Collective::kReduceScatter, sendbuff, recvbuff, recvcount, datatype, op, 0, comm,
                 stream);
}

ncclResult_t ncclAllGather(const void* sendbuff, void* recvbuff, size_t sendcount,
                           ncclDataType_t datatype, ncclComm_t comm, cudaStream_t stream) {
  return Enqueue(Collective::kAllGather, sendbuff, recvbuff, sendcount, datatype, ncclSum, 0, comm,
                 stream);
}

ncclResult_t ncclBroadcast(const void* sendbuff, void* recvbuff, size_t count,
                           ncclDataType_t datatype, int root, ncclComm_t comm,
                           cudaStream_t stream) {
  return Enqueue(Collective::kBroadcast, sendbuff, recvbuff, count, datatype, ncclSum, root, comm,
                 stream);
}

ncclResult_t ncclSend(const void* sendbuff, size_t count, ncclDataType_t datatype, int peer,
                      ncclComm_t comm, cudaStream_t stream) {
  return Enqueue(Collective::kSend, sendbuff, nullptr, count, datatype, ncclSum, peer, comm,
                 stream);
}

ncclResult_t ncclRecv(void* recvbuff, size_t count, ncclDataType_t datatype, int peer,
                      ncclComm_t comm, cudaStream_t stream) {
  return Enqueue(Collective::kReceive, nullptr, recvbuff, count, datatype, ncclSum, peer, comm,
                 stream);
}

}  // extern "C"
}  // namespace muster::nccl_double
