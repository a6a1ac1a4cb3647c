#include "worker/data/files/s3_download.h"

#include <algorithm>
#include <utility>

#include "common/status.h"

namespace muster::s3 {
namespace {

constexpr int64_t kHeadBytes = 64 << 10;
constexpr int64_t kPieceBytes = 4 << 20;

}  // namespace

Download::Download(std::vector<Object> objects, const DataRoots& roots,
                   std::shared_ptr<Spool> spool)
    : objects_(std::move(objects)), roots_(roots), spool_(std::move(spool)) {
  for (const Object& object : objects_) {
    by_path_[object.path] = &object;
    heads_.pieces.push_back({&object, 0, std::min(object.size, kHeadBytes)});
    first_pieces_.push_back(bodies_.pieces.size());
    if (object.size <= kHeadBytes) continue;
    for (int64_t offset = 0; offset < object.size; offset += kPieceBytes) {
      bodies_.pieces.push_back({&object, offset, std::min(object.size - offset, kPieceBytes)});
    }
  }
}

const Object* Download::Find(const std::string& path) const {
  const auto found = by_path_.find(path);
  return found == by_path_.end() ? nullptr : found->second;
}

absl::Status Download::Read(const Object& object, int64_t offset, std::span<char> bytes) {
  if (object.size <= kHeadBytes) return Peek(object, offset, bytes);
  const size_t first_piece = first_pieces_[&object - objects_.data()];
  while (!bytes.empty()) {
    const int64_t skipped = offset % kPieceBytes;
    const int64_t count = std::min(std::ssize(bytes), kPieceBytes - skipped);
    MUSTER_RETURN_IF_ERROR(
        ReadPiece(bodies_, first_piece + offset / kPieceBytes, skipped, bytes.first(count)));
    bytes = bytes.subspan(count);
    offset += count;
  }
  return absl::OkStatus();
}

absl::Status Download::Peek(const Object& object, int64_t offset, std::span<char> bytes) {
  if (offset + std::ssize(bytes) > kHeadBytes) return Fetch(object, offset, bytes);
  return ReadPiece(heads_, &object - objects_.data(), offset, bytes);
}

absl::Status Download::ReadPiece(Sequence& sequence, size_t index, int64_t skipped,
                                 std::span<char> bytes) {
  std::unique_lock lock(mutex_);
  const std::span<Piece> coming = std::span(sequence.pieces).subspan(index);
  if (!std::exchange(coming[0].wanted, true)) {
    // The window opens gradually, so that a rank with a small share fetches little beyond it.
    const size_t window = std::min(++sequence.num_wanted + 1, kParallelRequests);
    for (Piece& piece : coming.first(std::min(window, coming.size()))) {
      if (piece.place.valid()) continue;
      piece.place = std::async(std::launch::async, [this, &piece] { return Keep(piece); });
    }
  }
  const auto pending = coming[0].place;
  lock.unlock();
  MUSTER_ASSIGN_OR_RETURN(const int64_t place, pending.get());
  return spool_->Read(place + skipped, bytes);
}

absl::StatusOr<int64_t> Download::Keep(const Piece& piece) const {
  std::vector<char> bytes(piece.size);
  MUSTER_RETURN_IF_ERROR(Fetch(*piece.object, piece.offset, bytes));
  absl::StatusOr<int64_t> place = spool_->Append(bytes);
  MUSTER_RETURN_IF_ERROR(Annotate(place.status(), piece.object->path));
  return place;
}

absl::Status Download::Fetch(const Object& object, int64_t offset, std::span<char> bytes) const {
  MUSTER_RETURN_IF_ERROR(s3::Read(object, offset, bytes));
  if (offset > 0) return absl::OkStatus();
  return roots_.CheckStart(object.path, {bytes.data(), bytes.size()});
}

}  // namespace muster::s3
