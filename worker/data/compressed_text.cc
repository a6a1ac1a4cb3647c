#include "worker/data/compressed_text.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <utility>

#include <arrow/io/compressed.h>
#include <arrow/io/file.h>
#include <arrow/memory_pool.h>
#include <arrow/util/compression.h>

#include "common/file_descriptor.h"
#include "common/status.h"

namespace muster {
namespace {

constexpr int64_t kExtentBytes = 1 << 20;

std::optional<arrow::Compression::type> CodecOf(std::string_view start) {
  if (start.starts_with("\x1f\x8b")) return arrow::Compression::GZIP;
  // The second is a frame to skip, with which pzstd starts.
  if (start.starts_with("\x28\xb5\x2f\xfd") || start.starts_with("\x50\x2a\x4d\x18")) {
    return arrow::Compression::ZSTD;
  }
  if (start.starts_with("BZh") && start.ends_with("1AY&")) return arrow::Compression::BZ2;
  return std::nullopt;
}

class Stream {
 public:
  Stream(const std::string& path, const DataRoots& roots, int codec)
      : path_(path), roots_(roots), codec_type_(static_cast<arrow::Compression::type>(codec)) {}

  // Fills `bytes` unless the text ends first, and returns how many it filled.
  absl::StatusOr<int64_t> Read(std::span<char> bytes) {
    if (!file_.valid()) {
      MUSTER_ASSIGN_OR_RETURN(file_, roots_.Open(path_));
    }
    const arrow::Result<int64_t> count = OpenAndRead(bytes);
    if (count.ok()) return *count;
    return InvalidArgument("%s cannot be decompressed: %s", path_, count.status().message());
  }

 private:
  arrow::Result<int64_t> OpenAndRead(std::span<char> bytes) {
    if (!text_) {
      arrow::MemoryPool* const pool = arrow::system_memory_pool();
      ARROW_ASSIGN_OR_RAISE(codec_, arrow::util::Codec::Create(codec_type_));
      ARROW_ASSIGN_OR_RAISE(const auto file, arrow::io::ReadableFile::Open(PathOf(file_), pool));
      ARROW_ASSIGN_OR_RAISE(text_,
                            arrow::io::CompressedInputStream::Make(codec_.get(), file, pool));
    }
    return text_->Read(std::ssize(bytes), bytes.data());
  }

  const std::string& path_;
  const DataRoots& roots_;
  FileDescriptor file_;
  arrow::Compression::type codec_type_;
  std::unique_ptr<arrow::util::Codec> codec_;
  std::shared_ptr<arrow::io::CompressedInputStream> text_;
};

}  // namespace

class Spool {
 public:
  // Returns where the bytes start.
  absl::StatusOr<int64_t> Append(std::span<const char> bytes) {
    MUSTER_ASSIGN_OR_RETURN(const int64_t offset, Reserve(std::ssize(bytes)));
    for (size_t done = 0; done < bytes.size();) {
      const ssize_t count = pwrite(file_.get(), &bytes[done], bytes.size() - done, offset + done);
      if (count < 0 && errno != EINTR) return CannotWrite();
      if (count > 0) done += count;
    }
    return offset;
  }

  absl::Status Read(int64_t offset, std::span<char> bytes) const {
    return ReadExactly(file_.get(), offset, bytes, "a temporary file in " + folder_);
  }

 private:
  absl::StatusOr<int64_t> Reserve(int64_t size) {
    const std::lock_guard lock(mutex_);
    if (!file_.valid()) {
      const char* const folder = std::getenv("TMPDIR");
      folder_ = folder && *folder ? folder : "/tmp";
      std::string path = folder_ + "/muster-XXXXXX";
      file_ = FileDescriptor(mkostemp(path.data(), O_CLOEXEC));
      if (!file_.valid()) return CannotWrite();
      unlink(path.c_str());
    }
    return std::exchange(size_, size_ + size);
  }

  absl::Status CannotWrite(int error = errno) const {
    return absl::ErrnoToStatus(error, "cannot write its text to " + folder_ + " (see TMPDIR)");
  }

  std::mutex mutex_;
  std::string folder_;
  FileDescriptor file_;
  int64_t size_ = 0;
};

std::shared_ptr<Spool> MakeSpool() { return std::make_shared<Spool>(); }

absl::StatusOr<std::shared_ptr<CompressedText>> CompressedText::Open(const InputFile& file,
                                                                     std::shared_ptr<Spool> spool,
                                                                     Interrupted interrupted) {
  std::string buffer;
  MUSTER_ASSIGN_OR_RETURN(const std::string_view start, file.Read(0, 8, buffer));
  const std::optional<arrow::Compression::type> codec = CodecOf(start);
  if (!codec) return nullptr;
  return std::make_shared<CompressedText>(file, *codec, std::move(spool), std::move(interrupted));
}

CompressedText::CompressedText(const InputFile& file, int codec, std::shared_ptr<Spool> spool,
                               Interrupted interrupted)
    : path_(file.path),
      roots_(*file.roots),
      codec_(codec),
      spool_(std::move(spool)),
      interrupted_(std::move(interrupted)) {}

absl::StatusOr<int64_t> CompressedText::Decompress() {
  const std::lock_guard lock(mutex_);
  if (!size_) size_ = WriteToSpool();
  return *size_;
}

absl::StatusOr<int64_t> CompressedText::WriteToSpool() {
  Stream stream(path_, roots_, codec_);
  std::vector<char> buffer(kExtentBytes);
  for (int64_t size = 0;;) {
    MUSTER_RETURN_IF_ERROR(interrupted_());
    MUSTER_ASSIGN_OR_RETURN(const int64_t count, stream.Read(buffer));
    const std::string_view text(buffer.data(), count);
    if (text.find('\0') != text.npos) {
      return InvalidArgument(
          "%s is compressed, but holds something other than UTF-8 text; unpack it", path_);
    }
    const absl::StatusOr<int64_t> extent = spool_->Append(text);
    MUSTER_RETURN_IF_ERROR(Annotate(extent.status(), path_));
    extents_.push_back(*extent);
    size += count;
    if (count < kExtentBytes) return size;
  }
}

absl::Status CompressedText::Read(int64_t offset, std::span<char> bytes) {
  std::unique_lock lock(mutex_);
  const bool wants_only_start = !size_ && offset == 0;
  lock.unlock();
  MUSTER_ASSIGN_OR_RETURN(const int64_t size, wants_only_start
                                                  ? Stream(path_, roots_, codec_).Read(bytes)
                                                  : Decompress());
  if (offset + std::ssize(bytes) > size) return absl::OutOfRangeError(path_ + " ends early");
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
