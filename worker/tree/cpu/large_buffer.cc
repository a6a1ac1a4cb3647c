#include "worker/tree/cpu/large_buffer.h"

#include <sys/mman.h>

#include <algorithm>

#include "common/status.h"

namespace muster {

absl::StatusOr<LargeBuffer> LargeBuffer::Allocate(size_t bytes, Pages pages) {
  bytes = std::max<size_t>(bytes, 1);
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) {
    return Error(absl::StatusCode::kResourceExhausted, "cannot allocate %d MiB", bytes >> 20);
  }
  madvise(memory, bytes, pages == Pages::kHuge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
  LargeBuffer buffer;
  buffer.memory_ = {memory, Unmap{bytes}};
  return buffer;
}

void LargeBuffer::Unmap::operator()(void* memory) const { munmap(memory, bytes); }

}  // namespace muster
