#include "worker/data/search/file_names.h"

#include <algorithm>
#include <filesystem>

#include "common/status.h"

namespace muster {

namespace fs = std::filesystem;

bool IsSideFile(const std::string& path) {
  const std::string suffix = fs::path(path).extension();
  return std::ranges::count(kSideSuffixes, suffix) > 0 || suffix == ".position";
}

bool IsDataFile(const std::string& path) {
  const std::string name = fs::path(path).filename();
  return !(name.starts_with('.') || name.starts_with('_') || name.starts_with("~$") ||
           name.ends_with('~') || IsSideFile(name));
}

std::string UncompressedSidePath(const std::string& path, std::string_view suffix) {
  return fs::path(path).replace_extension().concat(suffix);
}

std::vector<std::string> SidePaths(const std::string& path) {
  std::vector<std::string> paths;
  for (const std::string_view suffix : kSideSuffixes) {
    paths.push_back(path + std::string(suffix));
    paths.push_back(UncompressedSidePath(path, suffix));
  }
  return paths;
}

absl::Status EmptyDataFolder(const std::string& path) {
  return InvalidArgument("the folder %s holds no data files", path);
}

absl::Status FolderInDataFolder(const std::string& path) {
  return InvalidArgument(
      "%s is a folder inside a data folder; name each folder to read (a partition's name=value "
      "does not become a column)",
      path);
}

}  // namespace muster
