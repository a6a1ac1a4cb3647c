#pragma once

#include <cstddef>
#include <memory>

#include <absl/status/statusor.h>

namespace muster {

// Zeroed memory that costs nothing until touched, on huge pages where the system has them: rows are
// read in scattered order, and small pages would miss the TLB on most of them.
class LargeBuffer {
 public:
  LargeBuffer() = default;
  static absl::StatusOr<LargeBuffer> Allocate(size_t bytes);

  template <typename T>
  T* as() const {
    return static_cast<T*>(memory_.get());
  }

 private:
  struct Unmap {
    size_t bytes;
    void operator()(void* memory) const;
  };

  std::unique_ptr<void, Unmap> memory_{nullptr, Unmap{0}};
};

}  // namespace muster
