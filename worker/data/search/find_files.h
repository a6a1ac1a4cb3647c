// The files that paths, folders and patterns stand for.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "common/data_roots.h"
#include "worker/data/files/input_file.h"
#include "worker/data/search/file_names.h"

namespace muster {

// NOT_FOUND if there is no such file. `roots` must outlive the result.
absl::StatusOr<InputFile> FindFile(const std::string& path, const DataRoots& roots);

// NOT_FOUND if `data`, which is from FindDataFiles, has no side file with that suffix.
absl::StatusOr<InputFile> FindSideFile(const InputFile& data, std::string_view suffix,
                                       bool is_compressed);

// The given files in order, with each folder or pattern (`*`, `?`, `[]`) replaced by its data files
// in bytewise order. A side file that comes with its data file, as from a shell, is left out.
absl::StatusOr<std::vector<InputFile>> FindDataFiles(std::span<const std::string> paths,
                                                     const DataRoots& roots);

// Roots that allow just `paths`: the data files that they stand for, wherever links lead, and the
// side files of those.
std::vector<std::string> RootsFor(std::span<const std::string> paths);

}  // namespace muster
