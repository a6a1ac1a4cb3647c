#include "worker/data/input_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <set>

#include <absl/cleanup/cleanup.h>

#include "common/status.h"

namespace muster {
namespace {

namespace fs = std::filesystem;

absl::Status CannotRead(const std::string& path, int error = errno) {
  return absl::ErrnoToStatus(error, "cannot read " + path);
}

// By LightGBM's conventions.
bool IsSideFile(const fs::path& path) {
  constexpr std::array<std::string_view, 4> kSuffixes = {kWeightSuffix, ".query", ".init",
                                                         ".position"};
  return std::ranges::count(kSuffixes, path.extension().string()) > 0;
}

// Hidden files, markers such as _SUCCESS, and editors' backups and locks.
bool IsClutter(const std::string& name) {
  return name.starts_with('.') || name.starts_with('_') || name.starts_with("~$") ||
         name.ends_with('~');
}

absl::StatusOr<std::vector<std::string>> ListFolder(const std::string& folder) {
  std::vector<std::string> paths;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    if (IsClutter(entry->path().filename()) || IsSideFile(entry->path())) continue;
    paths.push_back(entry->path());
  }
  if (error) return CannotRead(folder, error.value());
  if (paths.empty()) return InvalidArgument("the folder %s holds no data files", folder);
  std::ranges::sort(paths);
  return paths;
}

}  // namespace

absl::StatusOr<std::string_view> InputFile::Read(int64_t offset, int64_t length,
                                                 std::string& buffer) const {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return CannotRead(path);
  const absl::Cleanup closer = [descriptor] { close(descriptor); };
  length = std::min(length, size - offset);
  if (std::ssize(buffer) < length) buffer.resize(length);
  for (int64_t done = 0; done < length;) {
    const ssize_t count = pread(descriptor, buffer.data() + done, length - done, offset + done);
    if (count == 0) return Changed();
    if (count < 0 && errno != EINTR) return CannotRead(path);
    if (count > 0) done += count;
  }
  return std::string_view(buffer.data(), length);
}

absl::StatusOr<uint64_t> InputFile::Fingerprint() const {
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

absl::StatusOr<InputFile> FindFile(const std::string& path) {
  struct stat info;
  if (stat(path.c_str(), &info) != 0) return CannotRead(path);
  if (S_ISDIR(info.st_mode)) {
    return InvalidArgument("%s is a folder inside a data folder; name each folder to read", path);
  }
  if (!S_ISREG(info.st_mode)) {
    return InvalidArgument("%s is a pipe or a device; save the data to a file first", path);
  }
  return InputFile{path, info.st_size};
}

absl::StatusOr<std::vector<InputFile>> FindDataFiles(std::span<const std::string> paths) {
  if (paths.empty()) return InvalidArgument("no data files were given");
  const std::set<std::string> given(paths.begin(), paths.end());
  std::vector<InputFile> files;
  for (const std::string& path : paths) {
    if (IsSideFile(path) && given.contains(fs::path(path).replace_extension())) continue;
    std::vector<std::string> members = {path};
    if (std::error_code ignored; fs::is_directory(path, ignored)) {
      MUSTER_ASSIGN_OR_RETURN(members, ListFolder(path));
    }
    for (const std::string& member : members) {
      MUSTER_ASSIGN_OR_RETURN(files.emplace_back(), FindFile(member));
    }
  }
  return files;
}

}  // namespace muster
