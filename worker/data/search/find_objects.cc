#include "worker/data/search/find_objects.h"

#include <fnmatch.h>

#include <algorithm>
#include <atomic>
#include <set>
#include <span>
#include <thread>
#include <utility>

#include "common/object_path.h"
#include "common/status.h"
#include "worker/data/files/s3_download.h"
#include "worker/data/search/file_names.h"

namespace muster::s3 {
namespace {

// Listings tell which side files there are, which spares six requests for each data file.
class Search {
 public:
  explicit Search(const DataRoots& roots) : roots_(roots) {}

  absl::Status Run(const std::string& typed) {
    MUSTER_ASSIGN_OR_RETURN(const std::string path, ParseObjectPath(typed));
    MUSTER_RETURN_IF_ERROR(roots_.Check(path));
    // An object's own name is no pattern, whatever it holds.
    absl::Status status = AddNamed(path, /*is_folder=*/typed.ends_with('/'));
    if (!absl::IsNotFound(status) || path.find_first_of(kWildcards) == path.npos) return status;
    MUSTER_RETURN_IF_ERROR(AddMatches(path, path.rfind('/', path.find_first_of(kWildcards))));
    if (!data_.empty()) return absl::OkStatus();
    return Error(absl::StatusCode::kNotFound, "no data file matches %s", path);
  }

  const std::vector<std::string>& data() const { return data_; }

  // Those that may exist.
  std::set<std::string> SideFiles() const {
    std::set<std::string> paths;
    for (const std::string& path : data_) {
      for (const std::string& side : SidePaths(path)) {
        if (!listed_ || listed_side_files_.contains(side)) paths.insert(side);
      }
    }
    return paths;
  }

 private:
  absl::Status AddNamed(const std::string& path, bool is_folder) {
    absl::StatusOr<Object> object =
        Error(absl::StatusCode::kNotFound, "cannot read %s: no such folder", path);
    if (!is_folder && path.find('/', kS3Scheme.size()) != path.npos) object = Describe(path);
    if (!object.ok() && !absl::IsNotFound(object.status())) return object.status();
    // Some programs mark a folder with an empty object of its name.
    if (!object.ok() || object->size == 0) {
      MUSTER_ASSIGN_OR_RETURN(const std::vector<Entry> members, ListFolder(path));
      if (!members.empty()) return AddMembers(path, members);
    }
    if (object.ok()) data_.push_back(path);
    return object.status();
  }

  absl::Status AddMembers(const std::string& folder, const std::vector<Entry>& members) {
    const size_t before = data_.size();
    for (const Entry& member : members) {
      if (!IsDataFile(member.path)) continue;
      if (member.is_folder) return FolderInDataFolder(member.path);
      data_.push_back(member.path);
    }
    return data_.size() > before ? absl::OkStatus() : EmptyDataFolder(folder);
  }

  // The first `settled` bytes of `pattern` are a folder's own path.
  absl::Status AddMatches(const std::string& pattern, size_t settled) {
    const size_t end = std::min(pattern.find('/', settled + 1), pattern.size());
    const std::string name = pattern.substr(settled + 1, end - settled - 1);
    MUSTER_ASSIGN_OR_RETURN(const std::vector<Entry> entries,
                            ListFolder(pattern.substr(0, settled)));
    for (const auto& [path, is_folder] : entries) {
      if (fnmatch(name.c_str(), path.substr(settled + 1).c_str(), FNM_PERIOD) != 0) continue;
      if (end < pattern.size()) {
        if (is_folder) MUSTER_RETURN_IF_ERROR(AddMatches(path + pattern.substr(end), path.size()));
      } else if (IsDataFile(path) && is_folder) {
        MUSTER_ASSIGN_OR_RETURN(const std::vector<Entry> members, ListFolder(path));
        MUSTER_RETURN_IF_ERROR(AddMembers(path, members));
      } else if (IsDataFile(path)) {
        data_.push_back(path);
      }
    }
    return absl::OkStatus();
  }

  absl::StatusOr<std::vector<Entry>> ListFolder(const std::string& folder) {
    MUSTER_RETURN_IF_ERROR(ParseObjectPath(folder).status());
    MUSTER_ASSIGN_OR_RETURN(std::vector<Entry> entries, List(folder));
    for (const Entry& entry : entries) {
      listed_ = true;
      if (!entry.is_folder && IsSideFile(entry.path)) listed_side_files_.insert(entry.path);
    }
    return entries;
  }

  const DataRoots& roots_;
  std::vector<std::string> data_;
  bool listed_ = false;
  std::set<std::string> listed_side_files_;
};

absl::StatusOr<Object> DescribeAllowed(const std::string& typed, const DataRoots& roots) {
  MUSTER_ASSIGN_OR_RETURN(const std::string path, ParseObjectPath(typed));
  MUSTER_RETURN_IF_ERROR(roots.Check(path));
  return Describe(path);
}

// Those after the first `num_needed` are side files, and are left out if they do not exist. They
// are allowed with their data, even by a root that names only that object.
absl::StatusOr<std::vector<Object>> DescribeAll(std::span<const std::string> paths,
                                                size_t num_needed, const DataRoots& roots) {
  std::vector<absl::StatusOr<Object>> answers(paths.size());
  const auto is_fault = [&](size_t i) {
    return !answers[i].ok() && (i < num_needed || !absl::IsNotFound(answers[i].status()));
  };
  std::atomic<size_t> next = 0;
  std::vector<std::jthread> threads(std::min<size_t>(paths.size(), kParallelRequests));
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (size_t i = next++; i < paths.size(); i = next++) {
        answers[i] = i < num_needed ? DescribeAllowed(paths[i], roots) : Describe(paths[i]);
        if (is_fault(i)) next = paths.size();
      }
    });
  }
  threads.clear();
  std::vector<Object> objects;
  for (size_t i = 0; i < paths.size(); ++i) {
    if (is_fault(i)) return answers[i].status();
    if (answers[i].ok()) objects.push_back(*std::move(answers[i]));
  }
  return objects;
}

// The first `count` of the objects.
std::vector<InputFile> AsFiles(std::vector<Object> objects, size_t count, const DataRoots& roots,
                               std::shared_ptr<Spool> spool) {
  const auto download = std::make_shared<Download>(std::move(objects), roots, std::move(spool));
  std::vector<InputFile> files;
  for (const Object& object : std::span(download->objects()).first(count)) {
    files.push_back({object.path, object.size, &roots, download, &object});
  }
  return files;
}

}  // namespace

absl::StatusOr<InputFile> FindObject(const std::string& path, const DataRoots& roots) {
  MUSTER_ASSIGN_OR_RETURN(Object object, DescribeAllowed(path, roots));
  return AsFiles({std::move(object)}, 1, roots, MakeSpool()).front();
}

absl::StatusOr<std::vector<InputFile>> FindDataObjects(const std::string& path,
                                                       const DataRoots& roots,
                                                       std::shared_ptr<Spool> spool) {
  Search search(roots);
  MUSTER_RETURN_IF_ERROR(search.Run(path));
  std::vector<std::string> paths = search.data();
  std::ranges::copy(search.SideFiles(), std::back_inserter(paths));
  MUSTER_ASSIGN_OR_RETURN(std::vector<Object> objects,
                          DescribeAll(paths, search.data().size(), roots));
  return AsFiles(std::move(objects), search.data().size(), roots, std::move(spool));
}

std::vector<std::string> DataObjectPaths(const std::string& path) {
  Search search(DataRoots::Anywhere());
  return search.Run(path).ok() ? search.data() : std::vector<std::string>();
}

}  // namespace muster::s3
