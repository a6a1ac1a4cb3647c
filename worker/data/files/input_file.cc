#include "worker/data/files/input_file.h"

#include <algorithm>
#include <functional>

#include "common/file_descriptor.h"
#include "common/status.h"
#include "worker/data/files/compressed_text.h"
#include "worker/data/files/read_exactly.h"
#include "worker/data/files/s3_download.h"

namespace muster {

absl::StatusOr<std::string_view> InputFile::Read(int64_t offset, int64_t length,
                                                 std::string& buffer, Access access) const {
  length = std::min(length, size - offset);
  if (std::ssize(buffer) < length) buffer.resize(length);
  MUSTER_RETURN_IF_ERROR(Fill(offset, std::span(buffer.data(), length), access));
  return std::string_view(buffer.data(), length);
}

absl::Status InputFile::Fill(int64_t offset, std::span<char> bytes, Access access) const {
  absl::Status status;
  if (text) {
    status = text->Read(offset, bytes);
  } else if (object) {
    status = access == Access::kPeek ? download->Peek(*object, offset, bytes)
                                     : download->Read(*object, offset, bytes);
  } else {
    MUSTER_ASSIGN_OR_RETURN(const FileDescriptor file, roots->Open(path));
    status = ReadExactly(file.get(), offset, bytes, path);
  }
  return absl::IsOutOfRange(status) ? Changed() : status;
}

absl::StatusOr<uint64_t> InputFile::Fingerprint() const {
  if (object) return std::hash<std::string>()(std::to_string(size) + object->tag);
  constexpr int64_t kPieceBytes = 16 << 10;
  std::string pieces = std::to_string(size);
  std::string buffer;
  for (const int64_t offset : {int64_t{0}, size / 2, size - std::min(size, kPieceBytes)}) {
    MUSTER_ASSIGN_OR_RETURN(const std::string_view piece, Read(offset, kPieceBytes, buffer));
    pieces += piece;
  }
  return std::hash<std::string>()(pieces);
}

absl::Status InputFile::Changed() const {
  return InvalidArgument("%s changed while it was being read", path);
}

}  // namespace muster
