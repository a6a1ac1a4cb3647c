#include "worker/tree/cuda/gpu_arrays.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "common/status.h"
#include "worker/tree/parallel.h"

namespace muster {
namespace {

// The driver copies ordinary memory on one thread, at a fraction of the link's speed. So all the
// threads fill one pinned chunk while another is on its way.
constexpr size_t kChunkBytes = 4 << 20;
constexpr size_t kTaskBytes = 128 << 10;

}  // namespace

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

void GpuArrays::WritePieces(void* array, std::span<const Piece> pieces) {
  size_t total = 0;
  for (const Piece piece : pieces) total += piece.size();
  if (array == nullptr || total == 0) return;
  if (pieces.size() == 1 && total < kChunkBytes) return gpu_.Copy(array, pieces[0].data(), total);
  if (staging_ == nullptr) staging_ = NewPinned(2 * kChunkBytes);
  if (staging_ == nullptr) return;

  size_t piece = 0;
  size_t offset = 0;  // In that piece.
  for (size_t done = 0; done < total; done += kChunkBytes) {
    std::byte* const chunk = staging_ + done % (2 * kChunkBytes);
    const size_t bytes = std::min(kChunkBytes, total - done);
    std::vector<std::pair<std::byte*, Piece>> tasks;
    for (size_t filled = 0; filled < bytes;) {
      while (offset == pieces[piece].size()) {
        ++piece;
        offset = 0;
      }
      const size_t count = std::min({kTaskBytes, bytes - filled, pieces[piece].size() - offset});
      tasks.emplace_back(chunk + filled, pieces[piece].subspan(offset, count));
      filled += count;
      offset += count;
    }
    ParallelFor(std::ssize(tasks), [&](int64_t i, int /*thread*/) {
      std::memcpy(tasks[i].first, tasks[i].second.data(), tasks[i].second.size());
    });
    gpu_.Synchronize();  // Frees the other chunk.
    gpu_.Copy(static_cast<std::byte*>(array) + done, chunk, bytes);
  }
  gpu_.Synchronize();
}

std::byte* GpuArrays::NewPinned(size_t bytes) {
  const absl::StatusOr<Gpu::Buffer> buffer = gpu_.AllocatePinned(bytes);
  status_.Update(Annotate(buffer.status(), "pinned host memory"));
  return buffer.ok() ? static_cast<std::byte*>(buffers_.emplace_back(*buffer).get()) : nullptr;
}

}  // namespace muster
