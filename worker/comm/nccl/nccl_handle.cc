#include "worker/comm/nccl/nccl_handle.h"

#include <algorithm>
#include <chrono>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

#include <absl/cleanup/cleanup.h>

#include "common/status.h"

namespace muster {
namespace {

// A wait polls as fast as it can for this long, and then naps between polls.
constexpr absl::Duration kEagerTime = absl::Milliseconds(10);
constexpr auto kNap = std::chrono::microseconds(100);
// How long an orderly end may take before it becomes an abort.
constexpr absl::Duration kFinalizeTimeout = absl::Seconds(10);

}  // namespace

struct NcclHandle::Device {
  Device(CudaRuntime& cuda, void* scratch) : cuda(cuda), scratch(scratch) {}
  Device(const Device&) = delete;
  // Freeing waits for the whole GPU, so it is left until no communicator can have a stuck kernel.
  ~Device() { cuda.Free(scratch); }

  CudaRuntime& cuda;
  void* const scratch;
  // Held during every NCCL call for this GPU, and never between polls.
  std::mutex mutex;
  std::vector<NcclHandle*> handles;
};

namespace {

absl::StatusOr<std::shared_ptr<NcclHandle::Device>> SharedDevice(CudaRuntime& cuda, int ordinal) {
  static std::mutex mutex;
  static std::map<std::pair<CudaRuntime*, int>, std::weak_ptr<NcclHandle::Device>> devices;
  const std::lock_guard lock(mutex);
  std::weak_ptr<NcclHandle::Device>& known = devices[{&cuda, ordinal}];
  std::shared_ptr<NcclHandle::Device> device = known.lock();
  if (device == nullptr) {
    MUSTER_ASSIGN_OR_RETURN(void* scratch, cuda.Allocate(1));
    known = device = std::make_shared<NcclHandle::Device>(cuda, scratch);
  }
  return device;
}

}  // namespace

absl::StatusOr<std::unique_ptr<NcclHandle>> NcclHandle::Create(const NcclApi& api,
                                                               CudaRuntime& cuda, int device,
                                                               absl::Duration timeout) {
  MUSTER_RETURN_IF_ERROR(cuda.SetDevice(device));
  MUSTER_ASSIGN_OR_RETURN(std::shared_ptr<Device> shared, SharedDevice(cuda, device));
  return std::unique_ptr<NcclHandle>(new NcclHandle(api, cuda, std::move(shared), timeout));
}

NcclHandle::NcclHandle(const NcclApi& api, CudaRuntime& cuda, std::shared_ptr<Device> device,
                       absl::Duration timeout)
    : api_(api), cuda_(cuda), device_(std::move(device)), timeout_(timeout) {
  const std::lock_guard lock(device_->mutex);
  device_->handles.push_back(this);
}

NcclHandle::~NcclHandle() {
  std::unique_lock lock(device_->mutex);
  if (comm_ != nullptr && PollOnce(std::nullopt).ok()) {
    const absl::Status started = api_.ToStatus(api_.CommFinalize(comm_));
    if (!started.ok()) failure_.Record(started);
    lock.unlock();
    // A failure frees the communicator by aborting it.
    Poll(std::min(timeout_, kFinalizeTimeout)).IgnoreError();
    lock.lock();
    if (comm_ != nullptr) api_.CommDestroy(comm_);
  }
  std::erase(device_->handles, this);
}

absl::Status NcclHandle::Connect(
    const ncclUniqueId& id, const Rendezvous& rendezvous,
    absl::FunctionRef<ncclResult_t(ncclComm_t, Stream)> first_operation) {
  MUSTER_ASSIGN_OR_RETURN(Stream stream, cuda_.CreateStream());
  rendezvous_ = &rendezvous;
  const absl::Cleanup finish = [&] {
    rendezvous_ = nullptr;
    cuda_.DestroyStream(stream);
  };
  {
    const std::lock_guard lock(device_->mutex);
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = 0;
    const absl::Status started = api_.ToStatus(
        api_.CommInitRankConfig(&comm_, rendezvous.size(), id, rendezvous.rank(), &config));
    // A failure before the handle exists leaves this thread inside a group.
    if (comm_ == nullptr) api_.GroupEnd();
    if (!started.ok()) return Fail(started);
  }
  MUSTER_RETURN_IF_ERROR(Poll(timeout_));
  MUSTER_RETURN_IF_ERROR(Launch(stream, first_operation));
  return Wait(stream);
}

absl::Status NcclHandle::Launch(Stream stream,
                                absl::FunctionRef<ncclResult_t(ncclComm_t, Stream)> issue) {
  {
    const std::lock_guard lock(device_->mutex);
    if (failure_.failed()) return Fail(failure_.status());
    busy_on_ = stream;
    const ncclResult_t result = issue(comm_, stream);
    if (result == ncclSuccess) return absl::OkStatus();
    if (result != ncclInProgress) return Fail(api_.ToStatus(result));
  }
  return Poll(timeout_);
}

absl::Status NcclHandle::Wait(Stream stream) { return Poll(timeout_, stream); }

void* NcclHandle::scratch() const { return device_->scratch; }

absl::StatusOr<ncclComm_t> NcclHandle::raw() const {
  const std::lock_guard lock(device_->mutex);
  MUSTER_RETURN_IF_ERROR(failure_.status());
  return comm_;
}

absl::Status NcclHandle::Poll(absl::Duration timeout, std::optional<Stream> stream) {
  std::optional<std::chrono::steady_clock::time_point> start;
  while (true) {
    {
      const std::lock_guard lock(device_->mutex);
      MUSTER_ASSIGN_OR_RETURN(const bool done, PollOnce(stream));
      if (done) return absl::OkStatus();
    }
    const auto now = std::chrono::steady_clock::now();
    if (!start) start = now;
    const absl::Duration waited = absl::FromChrono(now - *start);
    if (waited > timeout) {
      Abort(Error(absl::StatusCode::kDeadlineExceeded, "NCCL: the group did not answer within %s",
                  absl::FormatDuration(timeout)));
    } else if (rendezvous_ != nullptr && !rendezvous_->status().ok()) {
      Abort(rendezvous_->status());
    } else if (waited < kEagerTime) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(kNap);
    }
  }
}

absl::StatusOr<bool> NcclHandle::PollOnce(std::optional<Stream> stream) {
  // The stream comes first: a kernel that has failed just ends, and only NCCL can tell.
  const absl::StatusOr<bool> idle = stream ? cuda_.IsIdle(*stream) : true;
  if (!idle.ok()) return Fail(idle.status());
  bool in_progress = false;
  for (NcclHandle* handle : device_->handles) {
    if (!handle->InvolvedWith(*this)) continue;
    if (handle->InProgress() && handle == this) in_progress = true;
    if (handle->failure_.failed()) return Fail(handle->failure_.status());
  }
  if (in_progress || !*idle) return false;
  for (NcclHandle* handle : device_->handles) {
    if (handle->busy_on_ == stream) handle->busy_on_.reset();
  }
  return true;
}

bool NcclHandle::InProgress() {
  if (comm_ == nullptr) return false;
  ncclResult_t state = ncclSuccess;
  const ncclResult_t asked = api_.CommGetAsyncError(comm_, &state);
  if (asked != ncclSuccess) state = asked;
  if (state != ncclSuccess && state != ncclInProgress) failure_.Record(api_.ToStatus(state));
  return state == ncclInProgress;
}

absl::Status NcclHandle::Fail(const absl::Status& reason) {
  failure_.Record(reason);
  if (comm_ == nullptr) return failure_.status();
  // In one group, so that every kernel is told to stop before any clean-up waits for one.
  api_.GroupStart();
  for (NcclHandle* handle : device_->handles) {
    if (!handle->InvolvedWith(*this)) continue;
    handle->failure_.Record(reason);
    handle->busy_on_.reset();
    api_.CommAbort(std::exchange(handle->comm_, nullptr));
  }
  api_.GroupEnd();
  return failure_.status();
}

bool NcclHandle::InvolvedWith(const NcclHandle& waiter) const {
  return this == &waiter || busy_on_.has_value();
}

}  // namespace muster
