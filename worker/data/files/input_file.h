// Finding input files and reading their bytes.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "common/data_roots.h"
#include "worker/data/files/file_names.h"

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

// Fills `bytes` from `offset` of an open file. OUT_OF_RANGE if the file ends first.
absl::Status ReadExactly(int descriptor, int64_t offset, std::span<char> bytes,
                         const std::string& path);

// NOT_FOUND if there is no such file. `roots` must outlive the result.
absl::StatusOr<InputFile> FindFile(const std::string& path, const DataRoots& roots);

// NOT_FOUND if `data`, which is from FindDataFiles, has no side file with that suffix.
absl::StatusOr<InputFile> FindSideFile(const InputFile& data, std::string_view suffix,
                                       bool is_compressed);

// The given files in order, with each folder or pattern (`*`, `?`, `[]`) replaced by its data files
// in bytewise order. A side file that comes with its data file, as from a shell, is left out.
absl::StatusOr<std::vector<InputFile>> FindDataFiles(std::span<const std::string> paths,
                                                     const DataRoots& roots);

absl::Status EmptyDataFolder(const std::string& path);
absl::Status FolderInDataFolder(const std::string& path);

// Roots that allow just `paths`: the data files that they stand for, wherever links lead, and the
// side files of those.
std::vector<std::string> RootsFor(std::span<const std::string> paths);

}  // namespace muster
