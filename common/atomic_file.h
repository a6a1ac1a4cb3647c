// Output files that appear whole or not at all.
#pragma once

#include <string>
#include <string_view>

#include <absl/status/statusor.h>

namespace muster {

// Writes to a temporary file beside `path`, which Commit renames over it. Until then an existing
// file is untouched; its permissions carry over, and a link to it stays a link. What cannot be
// replaced (a device, a pipe, /dev/stdout) is written to directly.
class AtomicFile {
 public:
  static absl::StatusOr<AtomicFile> Create(const std::string& path);

  AtomicFile(AtomicFile&& other) noexcept;
  AtomicFile& operator=(AtomicFile&&) = delete;
  // Discards what was not committed.
  ~AtomicFile();

  // Not buffered, so pass large pieces.
  absl::Status Append(std::string_view bytes);

  // The last call.
  absl::Status Commit();

 private:
  AtomicFile(std::string path, int descriptor);

  std::string path_;  // As the user gave it.
  int descriptor_;
  std::string temporary_;  // Empty when writing directly, and once committed.
  std::string target_;
};

// Fails as AtomicFile::Create would, and changes nothing. For use before long work.
absl::Status CheckWritable(const std::string& path);

absl::Status WriteFileAtomically(const std::string& path, std::string_view contents);

}  // namespace muster
