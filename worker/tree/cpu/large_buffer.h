#pragma once

#include <cstddef>
#include <memory>

#include <absl/status/statusor.h>

namespace muster {

// Zeroed memory that costs nothing until touched.
class LargeBuffer {
 public:
  enum class Pages {
    kHuge,   // Where the system has them: rows in scattered order would mostly miss the TLB.
    kSmall,  // For memory that is read in order, and of which many parts stay untouched.
  };

  LargeBuffer() = default;
  static absl::StatusOr<LargeBuffer> Allocate(size_t bytes, Pages pages = Pages::kHuge);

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
