#include "worker/tree/cuda/gpu_queue.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "common/status.h"

namespace muster {
namespace {

constexpr size_t kListAlignment = 16;
// Batches that may be sent without a wait between them.
constexpr size_t kBatches = 4;

CopyKernel::Part PartOf(void* to, const void* from, size_t bytes) {
  return {static_cast<uint64_t*>(to), static_cast<const uint64_t*>(from),
          static_cast<uint32_t>(bytes / sizeof(uint64_t))};
}

}  // namespace

GpuQueue::GpuQueue(Gpu& gpu, GpuArrays& arrays, const TrainingMesh& mesh, size_t list_bytes)
    : gpu_(gpu),
      arrays_(arrays),
      mesh_(mesh),
      batch_bytes_(list_bytes),
      host_lists_(arrays.NewPinned(kBatches * list_bytes)),
      lists_(arrays.New<std::byte>(kBatches * list_bytes)) {}

// After a failure here the peers may never finish a collective, and freeing memory would wait for
// it.
GpuQueue::~GpuQueue() {
  if (!collective_queued_) return;
  for (Communicator* ranks : {&mesh_.world, &mesh_.rows}) {
    if (ranks->size() == 1) continue;
    ranks->Abort(absl::AbortedError("training on this GPU has failed"));
    ranks->Wait(gpu_.stream()).IgnoreError();
  }
}

void GpuQueue::StartBatch() {
  if (sent_ > (kBatches - 1) * batch_bytes_) Wait().IgnoreError();  // It stays in status().
}

std::byte* GpuQueue::SendBytes(std::span<const std::byte> bytes) {
  const size_t end = sent_ + size_t{DivideUp(bytes.size(), kListAlignment)} * kListAlignment;
  if (end > kBatches * batch_bytes_) status_.Update(absl::InternalError("a GPU list is too long"));
  if (!status().ok()) return lists_;
  if (!bytes.empty()) std::memcpy(host_lists_ + sent_, bytes.data(), bytes.size());
  return lists_ + std::exchange(sent_, end);
}

void GpuQueue::Launch(const AnyKernel& kernel, uint32_t blocks) {
  if (blocks > 0) launches_.push_back({kernel, blocks});
}

void GpuQueue::Zero(void* data, size_t bytes) {
  Flush();
  if (status().ok()) gpu_.Zero(data, bytes);
}

void GpuQueue::Flush() {
  if (status().ok()) {
    if (sent_ > flushed_) {
      const auto part = PartOf(lists_ + flushed_, host_lists_ + flushed_, sent_ - flushed_);
      gpu_.Launch({CopyKernel{{part}}, DivideUp(part.words, CopyKernel::kThreads)});
    }
    for (const KernelLaunch& launch : launches_) gpu_.Launch(launch);
  }
  flushed_ = sent_;
  launches_.clear();
}

absl::StatusOr<Stream> GpuQueue::StreamForCollective(bool side) {
  Flush();
  if (std::exchange(forked_, side) && !side) gpu_.JoinStream();
  Stream stream = side ? gpu_.ForkStream() : gpu_.stream();
  MUSTER_RETURN_IF_ERROR(status());
  collective_queued_ = true;
  return stream;
}

void GpuQueue::ReserveDownload(size_t bytes) {
  if (bytes <= download_bytes_) return;
  download_ = arrays_.NewPinned(bytes);
  download_bytes_ = bytes;
}

absl::StatusOr<const std::byte*> GpuQueue::Wait(std::initializer_list<Transfer> downloads) {
  MUSTER_RETURN_IF_ERROR(status());
  CopyKernel copy{};
  CopyKernel::Part* part = copy.parts;
  size_t bytes = 0;
  for (const Transfer& transfer : downloads) {
    *part++ = PartOf(download_ + bytes, transfer.data, transfer.bytes);
    bytes += transfer.bytes;
  }
  LaunchFor(copy, bytes / sizeof(uint64_t));
  Flush();
  if (mesh_.world.size() == 1) {
    gpu_.Synchronize();
  } else {
    status_.Update(mesh_.world.Wait(gpu_.stream()));
    // The stream is idle by now, but an aborted collective also ends: only its communicator knows.
    if (status_.ok() && mesh_.rows.size() > 1) status_ = mesh_.rows.Wait(gpu_.stream());
  }
  collective_queued_ = false;
  flushed_ = sent_ = 0;
  MUSTER_RETURN_IF_ERROR(status());
  return download_;
}

}  // namespace muster
