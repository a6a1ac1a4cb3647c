#include "worker/data/input_file.h"

#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <set>

#include <absl/cleanup/cleanup.h>

#include "common/file_descriptor.h"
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

absl::StatusOr<std::vector<std::string>> ListFolder(const std::string& folder,
                                                    const FileDescriptor& located) {
  std::vector<std::string> paths;
  std::error_code error;
  for (fs::directory_iterator entry(PathOf(located), error), end; !error && entry != end;
       entry.increment(error)) {
    if (IsClutter(entry->path().filename()) || IsSideFile(entry->path())) continue;
    paths.push_back(folder / entry->path().filename());
  }
  if (error) return CannotRead(folder, error.value());
  if (paths.empty()) return InvalidArgument("the folder %s holds no data files", folder);
  std::ranges::sort(paths);
  return paths;
}

// A file's own name is no pattern, whatever it holds.
absl::StatusOr<std::vector<std::string>> ExpandPattern(const std::string& pattern,
                                                       const DataRoots& roots) {
  MUSTER_RETURN_IF_ERROR(roots.Check(pattern));
  if (std::error_code ignored;
      pattern.find_first_of("*?[") == pattern.npos || fs::exists(pattern, ignored)) {
    return std::vector{pattern};
  }
  if (roots.confined() && pattern.find("/..", pattern.find_first_of("*?[")) != pattern.npos) {
    return InvalidArgument("the pattern %s has .. after a wildcard", pattern);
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
  // One answer for both, or patterns could spell out the names of files outside the roots.
  const auto allowed = [&](const std::string& path) { return roots.Check(path).ok(); };
  if (paths.empty() || !std::ranges::all_of(paths, allowed)) {
    return Error(absl::StatusCode::kNotFound, "no data file matches %s%s", pattern,
                 roots.confined() ? ", or one that does is outside the worker's --data-root" : "");
  }
  std::ranges::sort(paths);
  return paths;
}

// The path itself, unless it is a folder.
absl::StatusOr<std::vector<std::string>> ListMembers(const std::string& path,
                                                     const DataRoots& roots) {
  MUSTER_ASSIGN_OR_RETURN(const FileDescriptor located, roots.Locate(path));
  if (std::error_code ignored; !fs::is_directory(PathOf(located), ignored))
    return std::vector{path};
  return ListFolder(path, located);
}

absl::Status AddFileOrFolder(const std::string& path, const DataRoots& roots,
                             std::vector<InputFile>& files) {
  MUSTER_ASSIGN_OR_RETURN(const std::vector<std::string> members, ListMembers(path, roots));
  for (const std::string& member : members) {
    MUSTER_ASSIGN_OR_RETURN(files.emplace_back(), FindFile(member, roots));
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
    MUSTER_ASSIGN_OR_RETURN(const FileDescriptor file, roots->Open(path));
    status = ReadExactly(file.get(), offset, bytes, path);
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

absl::StatusOr<InputFile> FindFile(const std::string& path, const DataRoots& roots) {
  MUSTER_ASSIGN_OR_RETURN(const FileDescriptor located, roots.Locate(path));
  struct stat info;
  if (fstat(located.get(), &info) != 0) return CannotRead(path);
  if (S_ISDIR(info.st_mode)) {
    return InvalidArgument(
        "%s is a folder inside a data folder; name each folder to read (a partition's name=value "
        "does not become a column)",
        path);
  }
  if (!S_ISREG(info.st_mode)) {
    return InvalidArgument("%s is a pipe or a device; save the data to a file first", path);
  }
  return InputFile{path, info.st_size, &roots};
}

absl::StatusOr<std::vector<InputFile>> FindDataFiles(std::span<const std::string> paths,
                                                     const DataRoots& roots) {
  if (paths.empty()) return InvalidArgument("no data files were given");
  const std::set<std::string> given(paths.begin(), paths.end());
  std::vector<InputFile> files;
  for (const std::string& path : paths) {
    if (IsSideFile(path) && given.contains(fs::path(path).replace_extension())) continue;
    MUSTER_ASSIGN_OR_RETURN(const std::vector<std::string> matches, ExpandPattern(path, roots));
    for (const std::string& match : matches)
      MUSTER_RETURN_IF_ERROR(AddFileOrFolder(match, roots, files));
  }
  return files;
}

std::vector<std::string> RootsFor(std::span<const std::string> paths) {
  std::vector<std::string> roots(paths.begin(), paths.end());
  const DataRoots& anywhere = DataRoots::Anywhere();
  const std::vector<std::string> none;  // The job reports what is wrong with a path.
  for (const std::string& path : paths) {
    for (const std::string& match : ExpandPattern(path, anywhere).value_or(none)) {
      roots.push_back(match);
      for (const std::string& file : ListMembers(match, anywhere).value_or(none)) {
        if (std::error_code ignored; fs::is_directory(file, ignored)) continue;
        roots.push_back(file);
        for (const std::string_view suffix : {kWeightSuffix, kQuerySuffix, kInitSuffix}) {
          roots.push_back(file + std::string(suffix));
          roots.push_back(fs::path(file).replace_extension().concat(suffix));
        }
      }
    }
  }
  return roots;
}

}  // namespace muster
