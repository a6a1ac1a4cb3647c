#include "worker/data/files/output_file.h"

#include <filesystem>
#include <utility>

#include "common/object_path.h"
#include "common/status.h"

namespace muster {

absl::StatusOr<OutputFile> OutputFile::Create(const std::string& path) {
  if (!IsUrl(path)) {
    MUSTER_ASSIGN_OR_RETURN(AtomicFile file, AtomicFile::Create(path));
    return OutputFile(std::move(file));
  }
  MUSTER_RETURN_IF_ERROR(ParseObjectPath(path).status());
  if (path.ends_with('/') || path.find('/', kS3Scheme.size()) == path.npos) {
    return InvalidArgument("cannot write %s: it is a folder", path);
  }
  MUSTER_ASSIGN_OR_RETURN(s3::Upload upload, s3::Upload::Create(path));
  return OutputFile(std::move(upload));
}

absl::Status OutputFile::Check(const std::string& path) {
  return IsUrl(path) ? Create(path).status() : CheckWritable(path);
}

absl::Status OutputFile::Append(std::string_view bytes) {
  return std::visit([&](auto& target) { return target.Append(bytes); }, target_);
}

absl::Status OutputFile::Commit() {
  return std::visit([](auto& target) { return target.Commit(); }, target_);
}

bool WouldOverwrite(const std::string& output, const std::string& input) {
  std::error_code absent;
  return IsUrl(output) ? output == input : std::filesystem::equivalent(input, output, absent);
}

}  // namespace muster
