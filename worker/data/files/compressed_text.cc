#include "worker/data/files/compressed_text.h"

#include <algorithm>
#include <utility>

#include "common/status.h"
#include "worker/data/arrow/load.h"
#include "worker/data/files/arrow_source.h"

namespace muster {
namespace {

using arrow_module::Codec;

constexpr int64_t kExtentBytes = 1 << 20;

std::optional<Codec> CodecOf(std::string_view start) {
  if (start.starts_with("\x1f\x8b")) return Codec::kGzip;
  // The second is a frame to skip, with which pzstd starts.
  if (start.starts_with("\x28\xb5\x2f\xfd") || start.starts_with("\x50\x2a\x4d\x18")) {
    return Codec::kZstd;
  }
  if (start.starts_with("BZh") && start.ends_with("1AY&")) return Codec::kBzip2;
  return std::nullopt;
}

class Stream {
 public:
  Stream(const InputFile& stored, Codec codec, Access access)
      : stored_(stored), codec_(codec), access_(access) {}

  // Fills `bytes` unless the text ends first, and returns how many it filled.
  absl::StatusOr<int64_t> Read(std::span<char> bytes) {
    try {
      if (!text_) {
        MUSTER_ASSIGN_OR_RETURN(const auto* arrow, arrow_module::Load());
        MUSTER_ASSIGN_OR_RETURN(arrow_module::Source source, OpenForArrow(stored_, access_));
        text_ = arrow->decompress(std::move(source), codec_);
      }
      return text_->Read(bytes);
    } catch (const std::runtime_error& error) {
      return InvalidArgument("%s cannot be decompressed: %s", stored_.path, error.what());
    }
  }

 private:
  const InputFile& stored_;
  Codec codec_;
  Access access_;
  std::unique_ptr<arrow_module::TextStream> text_;
};

}  // namespace

absl::StatusOr<std::shared_ptr<CompressedText>> CompressedText::Open(const InputFile& file,
                                                                     std::shared_ptr<Spool> spool,
                                                                     Interrupted interrupted) {
  std::string buffer;
  MUSTER_ASSIGN_OR_RETURN(const std::string_view start, file.Read(0, 8, buffer, Access::kPeek));
  const std::optional<Codec> codec = CodecOf(start);
  if (!codec) return nullptr;
  return std::make_shared<CompressedText>(file, *codec, std::move(spool), std::move(interrupted));
}

CompressedText::CompressedText(InputFile stored, Codec codec, std::shared_ptr<Spool> spool,
                               Interrupted interrupted)
    : stored_(std::move(stored)),
      codec_(codec),
      spool_(std::move(spool)),
      interrupted_(std::move(interrupted)) {}

absl::StatusOr<int64_t> CompressedText::Decompress() {
  const std::lock_guard lock(mutex_);
  if (!size_) size_ = WriteToSpool();
  return *size_;
}

absl::StatusOr<int64_t> CompressedText::WriteToSpool() {
  Stream stream(stored_, codec_, Access::kRead);
  std::vector<char> buffer(kExtentBytes);
  for (int64_t size = 0;;) {
    MUSTER_RETURN_IF_ERROR(interrupted_());
    MUSTER_ASSIGN_OR_RETURN(const int64_t count, stream.Read(buffer));
    const std::string_view text(buffer.data(), count);
    if (text.find('\0') != text.npos) {
      return InvalidArgument(
          "%s is compressed, but holds something other than UTF-8 text; unpack it", stored_.path);
    }
    const absl::StatusOr<int64_t> extent = spool_->Append(text);
    MUSTER_RETURN_IF_ERROR(Annotate(extent.status(), stored_.path));
    extents_.push_back(*extent);
    size += count;
    if (count < kExtentBytes) return size;
  }
}

absl::Status CompressedText::Read(int64_t offset, std::span<char> bytes) {
  std::unique_lock lock(mutex_);
  const bool wants_only_start = !size_ && offset == 0;
  lock.unlock();
  MUSTER_ASSIGN_OR_RETURN(
      const int64_t size,
      wants_only_start ? Stream(stored_, codec_, Access::kPeek).Read(bytes) : Decompress());
  if (offset + std::ssize(bytes) > size) return absl::OutOfRangeError(stored_.path + " ends early");
  while (!wants_only_start && !bytes.empty()) {
    const int64_t skipped = offset % kExtentBytes;
    const int64_t count = std::min(std::ssize(bytes), kExtentBytes - skipped);
    MUSTER_RETURN_IF_ERROR(
        spool_->Read(extents_[offset / kExtentBytes] + skipped, bytes.first(count)));
    bytes = bytes.subspan(count);
    offset += count;
  }
  return absl::OkStatus();
}

}  // namespace muster
