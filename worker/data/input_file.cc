#include "worker/data/input_file.h"

#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <set>

#include <absl/cleanup/cleanup.h>

#include "common/status.h"
#include "worker/data/compressed_text.h"

namespace muster {
namespace {

namespace fs = std::filesystem;

absl::Status CannotRead(const std::string& path, int error = errno) {
  return absl::ErrnoToStatus(error, "cannot read " + path);
}

// By LightGBM's conventions.
bool IsSideFile(const fs::path& path) {
  constexpr std::array<std::string_view, 4> kSuffixes = {kWeightSuffix, kQuerySuffix, kInitSuffix,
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

// A file's own name is no pattern, whatever it holds.
absl::StatusOr<std::vector<std::string>> ExpandPattern(const std::string& pattern) {
  if (std::error_code ignored;
      pattern.find_first_of("*?[") == pattern.npos || fs::exists(pattern, ignored)) {
    return std::vector{pattern};
  }
  glob_t matches{};
  const absl::Cleanup freer = [&] { globfree(&matches); };
  const auto stop_unless_absent = [](const char*, int error) -> int {
    return error != ENOENT && error != ENOTDIR;
  };
  if (glob(pattern.c_str(), GLOB_NOSORT, stop_unless_absent, &matches) == GLOB_ABORTED) {
    return CannotRead(pattern);
  }
  std::vector<std::string> paths(matches.gl_pathv, matches.gl_pathv + matches.gl_pathc);
  std::erase_if(
      paths, [](const fs::path& path) { return IsClutter(path.filename()) || IsSideFile(path); });
  if (paths.empty()) return absl::NotFoundError("no data file matches " + pattern);
  std::ranges::sort(paths);
  return paths;
}

absl::Status AddFileOrFolder(const std::string& path, std::vector<InputFile>& files) {
  std::vector<std::string> members = {path};
  if (std::error_code ignored; fs::is_directory(path, ignored)) {
    MUSTER_ASSIGN_OR_RETURN(members, ListFolder(path));
  }
  for (const std::string& member : members) {
    MUSTER_ASSIGN_OR_RETURN(files.emplace_back(), FindFile(member));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ReadExactly(int descriptor, int64_t offset, std::span<char> bytes,
                         const std::string& path) {
  for (size_t done = 0; done < bytes.size();) {
    const ssize_t count = pread(descriptor, &bytes[done], bytes.size() - done, offset + done);
    if (count == 0) return absl::OutOfRangeError(path + " ends early");
    if (count < 0 && errno != EINTR) return CannotRead(path);
    if (count > 0) done += count;
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string_view> InputFile::Read(int64_t offset, int64_t length,
                                                 std::string& buffer) const {
  length = std::min(length, size - offset);
  if (std::ssize(buffer) < length) buffer.resize(length);
  const std::span<char> bytes(buffer.data(), length);
  absl::Status status;
  if (text) {
    status = text->Read(offset, bytes);
  } else {
    const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) return CannotRead(path);
    status = ReadExactly(descriptor, offset, bytes, path);
    close(descriptor);
  }
  if (!status.ok()) return absl::IsOutOfRange(status) ? Changed() : status;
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
    MUSTER_ASSIGN_OR_RETURN(const std::vector<std::string> matches, ExpandPattern(path));
    for (const std::string& match : matches) MUSTER_RETURN_IF_ERROR(AddFileOrFolder(match, files));
  }
  return files;
}

}  // namespace muster
