// Prints the host time of an all-reduce through the NCCL backend, and of the same NCCL calls made
// directly, in microseconds. Both run on the double of libnccl, so the difference is the backend's.
#include "bench/collectives/timing.h"
#include "tests/support/nccl_double.h"
#include "tests/support/ranks.h"
#include "worker/comm/nccl/nccl_api.h"
#include "worker/comm/nccl/nccl_backend.h"

int main() {
  using namespace muster;
  const CommunicatorOptions options = NcclDoubleOptions().value();
  const NcclApi api = LoadNccl(options.nccl_library, options.local_address).value();
  const auto body = [&](Communicator& comm) {
    ncclComm_t raw = RawNcclCommunicator(comm).value();
    std::vector<float> values(16);
    float* data = values.data();
    const double direct = TimeAllReduce(0, values, [&] {
      ncclResult_t state =
          api.AllReduce(data, data, values.size(), ncclFloat32, ncclSum, raw, nullptr);
      while (state == ncclInProgress) api.CommGetAsyncError(raw, &state);
      return data;
    });
    const double backend = TimeAllReduce(0, values, [&] {
      comm.AllReduce(data, data, values.size(), DataType::kFloat32, ReduceOp::kSum, nullptr)
          .IgnoreError();
      return data;
    });
    if (comm.Wait(nullptr).ok()) std::printf("%.4f %.4f\n", backend, direct);
  };
  RunRanks(1, body, options);
}
