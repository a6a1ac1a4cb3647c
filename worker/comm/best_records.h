// The reduction that picks, at each position, the best of the ranks' records. NCCL has no argmax,
// so every backend gathers the records and every rank then makes the same choice.
#pragma once

#include <cstddef>
#include <type_traits>
#include <vector>

#include <absl/status/status.h>

#include "common/host_device.h"
#include "worker/comm/communicator.h"

namespace muster {

// The first half: `gathered` receives `count` records from each rank, in rank order.
template <typename Record>
absl::Status GatherRecords(Communicator& comm, const Record* records, Record* gathered,
                           size_t count, Stream stream) {
  static_assert(std::is_trivially_copyable_v<Record>);
  const std::vector<size_t> bytes(comm.size(), count * sizeof(Record));
  return comm.AllGather(records, gathered, bytes, DataType::kUint8, stream);
}

// Chooses the winner at one position. `better(a, b)` says that a beats b; of records that no other
// beats, the lowest rank's wins.
template <typename Record, typename Better>
struct ChooseBestRecord {
  const Record* gathered;
  Record* best;
  size_t count;
  int ranks;
  Better better;

  MUSTER_HOST_DEVICE void operator()(size_t position) const {
    const Record* winner = gathered + position;
    for (int rank = 1; rank < ranks; ++rank) {
      const Record* rival = gathered + rank * count + position;
      if (better(*rival, *winner)) winner = rival;
    }
    best[position] = *winner;
  }
};

// The second half, for a caller who has the gathered records on the host and wants the winners
// there.
template <typename Record, typename Better>
std::vector<Record> ChooseBestRecords(const Record* gathered, size_t count, int ranks,
                                      Better better) {
  std::vector<Record> best(count);
  const ChooseBestRecord<Record, Better> choose{gathered, best.data(), count, ranks, better};
  for (size_t position = 0; position < count; ++position) choose(position);
  return best;
}

// Replaces each of the `count` records by the best at its position over all ranks. `scratch` has
// room for comm.size() * count records. Both are in the communicator's memory, where
// `for_each(count, function)` must run function(0) to function(count - 1), after the stream's
// earlier work, and return a status.
template <typename Record, typename Better, typename ForEach>
absl::Status ReduceBestRecords(Communicator& comm, Record* records, Record* scratch, size_t count,
                               Better better, Stream stream, ForEach for_each) {
  absl::Status gathered = GatherRecords(comm, records, scratch, count, stream);
  if (!gathered.ok() || count == 0) return gathered;
  return for_each(count,
                  ChooseBestRecord<Record, Better>{scratch, records, count, comm.size(), better});
}

// The `for_each` of host memory.
struct HostForEach {
  template <typename Function>
  absl::Status operator()(size_t count, const Function& function) const {
    for (size_t i = 0; i < count; ++i) function(i);
    return absl::OkStatus();
  }
};

#ifdef __CUDACC__
template <typename Function>
__global__ void ForEachKernel(size_t count, Function function) {
  const size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < count) function(i);
}

// The `for_each` of CUDA memory.
struct CudaForEach {
  Stream stream;

  template <typename Function>
  absl::Status operator()(size_t count, const Function& function) const {
    constexpr int kThreads = 128;
    ForEachKernel<<<(count + kThreads - 1) / kThreads, kThreads, 0, stream>>>(count, function);
    const cudaError_t error = cudaGetLastError();
    return error == cudaSuccess ? absl::OkStatus() : absl::InternalError(cudaGetErrorString(error));
  }
};
#endif

}  // namespace muster
