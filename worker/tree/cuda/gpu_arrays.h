#pragma once

#include <cstddef>
#include <ranges>
#include <span>
#include <vector>

#include <absl/status/status.h>

#include "worker/tree/cuda/gpu.h"

namespace muster {

// Owns arrays on a GPU. Once one cannot be had, it and all later ones are null, and status() says
// how much memory they would all have needed.
class GpuArrays {
 public:
  explicit GpuArrays(Gpu& gpu) : gpu_(gpu), free_bytes_(gpu.FreeBytes()) {}

  absl::Status status() const;

  template <typename T>
  T* New(size_t count) {
    return static_cast<T*>(NewBytes(count * sizeof(T)));
  }
  template <typename T>
  T* NewZeros(size_t count) {
    T* array = New<T>(count);
    if (array != nullptr) gpu_.Zero(array, count * sizeof(T));
    return array;
  }
  std::byte* NewPinned(size_t bytes);

  using Piece = std::span<const std::byte>;

  // Copies pieces of the host's memory, one after another, unless `array` is null. May wait for the
  // stream.
  void WritePieces(void* array, std::span<const Piece> pieces);
  template <typename T, typename Range>
  void Write(T* array, const Range& values) {
    WritePieces(static_cast<void*>(array), {{std::as_bytes(std::span<const T>(values))}});
  }

  // A new array with a copy of the range. Null if that is empty.
  template <typename Range, typename T = std::ranges::range_value_t<Range>>
  T* Place(const Range& values) {
    T* array = std::ranges::empty(values) ? nullptr : New<T>(std::ranges::size(values));
    Write(array, values);
    return array;
  }

 private:
  void* NewBytes(size_t bytes);

  Gpu& gpu_;
  size_t free_bytes_;
  size_t needed_bytes_ = 0;
  bool exhausted_ = false;
  absl::Status status_;
  std::vector<Gpu::Buffer> buffers_;
  std::byte* staging_ = nullptr;  // Pinned.
};

}  // namespace muster
