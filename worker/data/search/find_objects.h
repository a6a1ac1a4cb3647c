// The objects that an s3:// path stands for, by the rules for files. No request is made about
// anything outside `roots`, which must outlive the results.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "worker/data/files/input_file.h"
#include "worker/data/files/spool.h"

namespace muster::s3 {

// NOT_FOUND if there is no such object.
absl::StatusOr<InputFile> FindObject(const std::string& path, const DataRoots& roots);

// The data in an object, a folder or a pattern's matches. Their download has their side files too.
absl::StatusOr<std::vector<InputFile>> FindDataObjects(const std::string& path,
                                                       const DataRoots& roots,
                                                       std::shared_ptr<Spool> spool);

// Their paths alone, or none if anything is wrong.
std::vector<std::string> DataObjectPaths(const std::string& path);

}  // namespace muster::s3
