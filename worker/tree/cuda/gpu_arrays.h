#pragma once

#include <cstddef>
#include <ranges>
#include <vector>

#include <absl/status/status.h>

#include "worker/tree/cuda/gpu.h"

namespace muster {

// Owns arrays on a GPU. One that cannot be had is null, and status() says why.
class GpuArrays {
 public:
  explicit GpuArrays(Gpu& gpu) : gpu_(gpu) {}

  absl::Status status() const { return status_.ok() ? gpu_.status() : status_; }

  template <typename T>
  T* New(size_t count) {
    return static_cast<T*>(Keep(gpu_.Allocate(count * sizeof(T))));
  }
  template <typename T>
  T* NewPinned(size_t count) {
    return static_cast<T*>(Keep(gpu_.AllocatePinned(count * sizeof(T))));
  }

  // Copies a host's contiguous range to `array`, and returns the end of the copy.
  template <typename T, typename Range>
  T* Write(T* array, const Range& values) {
    if (array == nullptr) return nullptr;
    const T* data = std::ranges::data(values);
    gpu_.Copy(array, data, std::ranges::size(values) * sizeof(T));
    return array + std::ranges::size(values);
  }

  // A new array with a copy of the range.
  template <typename Range>
  auto* Place(const Range& values) {
    auto* array = New<std::ranges::range_value_t<Range>>(std::ranges::size(values));
    Write(array, values);
    return array;
  }

 private:
  void* Keep(const absl::StatusOr<Gpu::Buffer>& buffer) {
    status_.Update(buffer.status());
    return buffer.ok() ? buffers_.emplace_back(*buffer).get() : nullptr;
  }

  Gpu& gpu_;
  absl::Status status_;
  std::vector<Gpu::Buffer> buffers_;
};

}  // namespace muster
