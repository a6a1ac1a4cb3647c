// The files that a job may read.
#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "common/credentials.h"
#include "common/file_descriptor.h"

namespace muster {

// Opens what lies in or under some paths, and is no credential. It judges the file that was
// actually opened, so neither links nor a swap after the check lead out. A refusal is
// INVALID_ARGUMENT, and does not tell whether the file exists. Thread-safe.
class DataRoots {
 public:
  // `paths` are files, folders, s3:// objects or s3:// folders, which need not exist. Links in them
  // are followed now.
  DataRoots(const std::vector<std::string>& paths, const Credentials& credentials);

  // For a command that reads its user's own files: refuses nothing.
  static const DataRoots& Anywhere();

  bool confined() const { return confined_; }

  // A descriptor for fstat or for its /proc/self/fd entry. Does not open a pipe or a device.
  absl::StatusOr<FileDescriptor> Locate(const std::string& path) const;
  // Opens a regular file for reading.
  absl::StatusOr<FileDescriptor> Open(const std::string& path) const;
  // For an object, or a path that need not exist, such as a pattern. For a local one, its answer
  // can go stale.
  absl::Status Check(const std::string& path) const;
  // Refuses a file by its first bytes, as Open does.
  absl::Status CheckStart(const std::string& path, std::string_view start) const;

 private:
  DataRoots() = default;
  absl::Status CheckReal(const std::filesystem::path& real, const std::string& path) const;

  bool confined_ = false;
  std::set<std::filesystem::path> roots_;  // Local ones are absolute, unlike those in S3.
  std::vector<std::string> credential_files_;
};

// The path under which an open file can be opened again.
std::string PathOf(const FileDescriptor& file);

}  // namespace muster
