// The bytes of an input file, whether it is local, an object or compressed.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include <absl/status/statusor.h>

#include "common/data_roots.h"

namespace muster {

namespace s3 {
class Download;
struct Object;
}  // namespace s3

class CompressedText;

// A peek is at a header or a footer, and no sign that what follows is wanted.
enum class Access { kRead, kPeek };

// Holds no descriptor, so that a table may have any number of files.
struct InputFile {
  std::string path;
  int64_t size = 0;
  const DataRoots* roots = nullptr;  // Which every opening goes through.
  // Both are set for an s3:// path.
  std::shared_ptr<s3::Download> download;
  const s3::Object* object = nullptr;
  // Once this is set, sizes and offsets are those of the text that the file holds.
  std::shared_ptr<CompressedText> text;

  // Up to `length` bytes from `offset`, fewer at the end of the file. They are held in `buffer`,
  // which only grows.
  absl::StatusOr<std::string_view> Read(int64_t offset, int64_t length, std::string& buffer,
                                        Access access = Access::kRead) const;
  // The file must have that many bytes.
  absl::Status Fill(int64_t offset, std::span<char> bytes, Access access) const;

  // A hash of the size and of pieces from the start, middle and end, or of an object's tag.
  absl::StatusOr<uint64_t> Fingerprint() const;

  absl::Status Changed() const;
};

}  // namespace muster
