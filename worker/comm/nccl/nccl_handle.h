#pragma once

#include <memory>
#include <optional>
#include <utility>

#include <absl/functional/function_ref.h>
#include <absl/time/time.h>

#include "worker/comm/first_failure.h"
#include "worker/comm/nccl/cuda_runtime.h"
#include "worker/comm/nccl/nccl_api.h"
#include "worker/comm/rendezvous.h"

namespace muster {

// The life of one non-blocking ncclComm_t: every wait polls it against a deadline and an abort.
//
// A stuck kernel holds up the rest of its stream, and freeing a communicator waits for its kernels.
// So the handles of a GPU watch each other, and when one fails, all that have work in flight are
// aborted together.
class NcclHandle {
 public:
  // What the handles of one GPU share.
  struct Device;

  // Makes the GPU current for this thread.
  static absl::StatusOr<std::unique_ptr<NcclHandle>> Create(const NcclApi& api, CudaRuntime& cuda,
                                                            int device, absl::Duration timeout);
  NcclHandle(const NcclHandle&) = delete;
  ~NcclHandle();

  // Joins the group and runs `first_operation` to its end, since NCCL connects at first use.
  absl::Status Connect(const ncclUniqueId& id, const Rendezvous& rendezvous,
                       absl::FunctionRef<ncclResult_t(ncclComm_t, Stream)> first_operation);

  // Calls `issue`, and returns once its work is on the stream.
  absl::Status Launch(Stream stream, absl::FunctionRef<ncclResult_t(ncclComm_t, Stream)> issue);
  absl::Status Wait(Stream stream);

  // Only raises a flag: NCCL allows no abort while another thread is inside it.
  void Abort(absl::Status reason) { failure_.Record(std::move(reason)); }

  const NcclApi& api() const { return api_; }
  // A byte of the GPU's memory whose value does not matter.
  void* scratch() const;
  absl::StatusOr<ncclComm_t> raw() const;

 private:
  NcclHandle(const NcclApi& api, CudaRuntime& cuda, std::shared_ptr<Device> device,
             absl::Duration timeout);

  // Polls until NCCL's last call has finished and, if given, the stream is idle.
  absl::Status Poll(absl::Duration timeout, std::optional<Stream> stream = std::nullopt);

  // These need the device's mutex.
  absl::StatusOr<bool> PollOnce(std::optional<Stream> stream);
  bool InProgress();
  absl::Status Fail(const absl::Status& reason);
  bool InvolvedWith(const NcclHandle& waiter) const;

  const NcclApi api_;
  CudaRuntime& cuda_;
  const std::shared_ptr<Device> device_;
  const absl::Duration timeout_;
  FirstFailure failure_;
  // Set while connecting.
  const Rendezvous* rendezvous_ = nullptr;

  // Guarded by the device's mutex. `comm_` is null once freed.
  ncclComm_t comm_ = nullptr;
  // The stream of the latest work that is not known to have finished.
  std::optional<Stream> busy_on_;
};

}  // namespace muster
