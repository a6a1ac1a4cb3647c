#include "worker/data/search/find_files.h"

#include <glob.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <functional>
#include <set>

#include <absl/cleanup/cleanup.h>

#include "common/file_descriptor.h"
#include "common/object_path.h"
#include "common/status.h"
#include "worker/data/files/read_exactly.h"
#include "worker/data/files/s3_download.h"
#include "worker/data/search/find_objects.h"

namespace muster {
namespace {

namespace fs = std::filesystem;

absl::StatusOr<std::vector<std::string>> ListFolder(const std::string& folder,
                                                    const FileDescriptor& located) {
  std::vector<std::string> paths;
  std::error_code error;
  for (fs::directory_iterator entry(PathOf(located), error), end; !error && entry != end;
       entry.increment(error)) {
    if (!IsDataFile(entry->path())) continue;
    paths.push_back(folder / entry->path().filename());
  }
  if (error) return CannotRead(folder, error.value());
  if (paths.empty()) return EmptyDataFolder(folder);
  std::ranges::sort(paths);
  return paths;
}

// A file's own name is no pattern, whatever it holds.
absl::StatusOr<std::vector<std::string>> ExpandPattern(const std::string& pattern,
                                                       const DataRoots& roots) {
  MUSTER_RETURN_IF_ERROR(roots.Check(pattern));
  if (std::error_code ignored;
      pattern.find_first_of(kWildcards) == pattern.npos || fs::exists(pattern, ignored)) {
    return std::vector{pattern};
  }
  if (roots.confined() && pattern.find("/..", pattern.find_first_of(kWildcards)) != pattern.npos) {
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
  std::erase_if(paths, std::not_fn(IsDataFile));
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

absl::StatusOr<InputFile> FindBeside(const InputFile& data, const std::string& path) {
  if (!data.object) return FindFile(path, *data.roots);
  const s3::Object* const object = data.download->Find(path);
  if (!object) return CannotRead(path, ENOENT);
  return InputFile{path, object->size, data.roots, data.download, object};
}

}  // namespace

absl::StatusOr<InputFile> FindFile(const std::string& path, const DataRoots& roots) {
  if (IsUrl(path)) return s3::FindObject(path, roots);
  MUSTER_ASSIGN_OR_RETURN(const FileDescriptor located, roots.Locate(path));
  struct stat info;
  if (fstat(located.get(), &info) != 0) return CannotRead(path);
  if (S_ISDIR(info.st_mode)) return FolderInDataFolder(path);
  if (!S_ISREG(info.st_mode)) {
    return InvalidArgument("%s is a pipe or a device; save the data to a file first", path);
  }
  return InputFile{path, info.st_size, &roots};
}

absl::StatusOr<InputFile> FindSideFile(const InputFile& data, std::string_view suffix,
                                       bool is_compressed) {
  absl::StatusOr<InputFile> file = FindBeside(data, data.path + std::string(suffix));
  if (!is_compressed || !absl::IsNotFound(file.status())) return file;
  return FindBeside(data, UncompressedSidePath(data.path, suffix));
}

absl::StatusOr<std::vector<InputFile>> FindDataFiles(std::span<const std::string> paths,
                                                     const DataRoots& roots) {
  if (paths.empty()) return InvalidArgument("no data files were given");
  const std::set<std::string> given(paths.begin(), paths.end());
  const auto spool = MakeSpool();
  std::vector<InputFile> files;
  for (const std::string& path : paths) {
    if (IsSideFile(path) && given.contains(fs::path(path).replace_extension())) continue;
    if (IsUrl(path)) {
      MUSTER_ASSIGN_OR_RETURN(const auto objects, s3::FindDataObjects(path, roots, spool));
      files.insert(files.end(), objects.begin(), objects.end());
      continue;
    }
    MUSTER_ASSIGN_OR_RETURN(const std::vector<std::string> matches, ExpandPattern(path, roots));
    for (const std::string& match : matches)
      MUSTER_RETURN_IF_ERROR(AddFileOrFolder(match, roots, files));
  }
  return files;
}

std::vector<std::string> RootsFor(std::span<const std::string> paths) {
  std::vector<std::string> roots(paths.begin(), paths.end());
  const auto allow = [&](const std::string& file) {
    roots.push_back(file);
    std::ranges::move(SidePaths(file), std::back_inserter(roots));
  };
  const DataRoots& anywhere = DataRoots::Anywhere();
  const std::vector<std::string> none;  // The job reports what is wrong with a path.
  for (const std::string& path : paths) {
    if (IsUrl(path)) {
      std::ranges::for_each(s3::DataObjectPaths(path), allow);
      continue;
    }
    for (const std::string& match : ExpandPattern(path, anywhere).value_or(none)) {
      roots.push_back(match);
      for (const std::string& file : ListMembers(match, anywhere).value_or(none)) {
        if (std::error_code ignored; !fs::is_directory(file, ignored)) allow(file);
      }
    }
  }
  return roots;
}

}  // namespace muster
