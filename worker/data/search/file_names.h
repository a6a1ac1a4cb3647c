// What a file's name says about it.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/status.h>

namespace muster {

// By LightGBM's conventions.
inline constexpr std::string_view kWeightSuffix = ".weight";
inline constexpr std::string_view kQuerySuffix = ".query";
inline constexpr std::string_view kInitSuffix = ".init";
inline constexpr std::array kSideSuffixes = {kWeightSuffix, kQuerySuffix, kInitSuffix};

inline constexpr std::string_view kWildcards = "*?[";

bool IsSideFile(const std::string& path);

// Whether a folder's member or a pattern's match is data: no side file, hidden file, marker such as
// _SUCCESS, or editor's backup or lock.
bool IsDataFile(const std::string& path);

// The side file of train.csv.gz that is named after train.csv.
std::string UncompressedSidePath(const std::string& path, std::string_view suffix);

// Every path at which a data file may have a side file.
std::vector<std::string> SidePaths(const std::string& path);

// What is wrong with a folder, local or not.
absl::Status EmptyDataFolder(const std::string& path);
absl::Status FolderInDataFolder(const std::string& path);

}  // namespace muster
