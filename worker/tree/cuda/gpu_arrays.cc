#include "worker/tree/cuda/gpu_arrays.h"

#include "common/status.h"

namespace muster {

absl::Status GpuArrays::status() const {
  if (!exhausted_) return status_.ok() ? gpu_.status() : status_;
  return Error(absl::StatusCode::kResourceExhausted,
               "the job needs %d MiB of GPU memory, and %d MiB are free", (needed_bytes_ >> 20) + 1,
               free_bytes_ >> 20);
}

void* GpuArrays::NewBytes(size_t bytes) {
  needed_bytes_ += bytes;
  if (!status_.ok()) return nullptr;
  const absl::StatusOr<Gpu::Buffer> buffer = gpu_.Allocate(bytes);
  status_ = buffer.status();
  exhausted_ = absl::IsResourceExhausted(status_);
  return buffer.ok() ? buffers_.emplace_back(*buffer).get() : nullptr;
}

std::byte* GpuArrays::NewPinned(size_t bytes) {
  const absl::StatusOr<Gpu::Buffer> buffer = gpu_.AllocatePinned(bytes);
  status_.Update(Annotate(buffer.status(), "pinned host memory"));
  return buffer.ok() ? static_cast<std::byte*>(buffers_.emplace_back(*buffer).get()) : nullptr;
}

}  // namespace muster
