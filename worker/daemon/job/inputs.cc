#include "worker/daemon/job/inputs.h"

#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <functional>

#include <absl/time/clock.h>

#include "common/status.h"
#include "worker/data/files/compressed_text.h"
#include "worker/data/files/s3_store.h"
#include "worker/data/search/find_files.h"

namespace muster {
namespace {

// The one that the loader takes. Only if it matters is the data read, to see if it is compressed.
absl::StatusOr<InputFile> SideFileOf(const InputFile& data, std::string_view suffix) {
  absl::StatusOr<InputFile> side = FindSideFile(data, suffix, /*is_compressed=*/true);
  if (!side.ok() || side->path == data.path + std::string(suffix)) return side;
  MUSTER_ASSIGN_OR_RETURN(const auto text, CompressedText::Open(data, nullptr, nullptr));
  return FindSideFile(data, suffix, /*is_compressed=*/text != nullptr);
}

absl::StatusOr<absl::Time> LastWritten(const InputFile& file) {
  if (file.object) return file.object->modified;
  struct stat info;
  if (stat(file.path.c_str(), &info) != 0) {
    return absl::ErrnoToStatus(errno, "cannot read " + file.path);
  }
  // A file that is moved or copied into place can keep an old time of modification, but not an old
  // time of change. A new hard link alters the latter too, so it counts only for a file with none.
  const timespec changed = info.st_nlink == 1 ? info.st_ctim : info.st_mtim;
  return std::max(absl::TimeFromTimespec(info.st_mtim), absl::TimeFromTimespec(changed));
}

}  // namespace

absl::StatusOr<JobInputs> JobInputs::Find(const v1::JobSpec& spec, const DataRoots& roots) {
  JobInputs inputs;
  inputs.summary_.set_written_by(absl::ToUnixNanos(absl::Now()));
  std::vector<std::vector<std::string>> tables = {{spec.data().begin(), spec.data().end()}};
  for (const std::string& path : spec.valid()) tables.push_back({path});
  for (const std::vector<std::string>& table : tables) {
    MUSTER_ASSIGN_OR_RETURN(const std::vector<InputFile> files, FindDataFiles(table, roots));
    for (const InputFile& file : files) {
      MUSTER_RETURN_IF_ERROR(inputs.Add(file));
      for (const std::string_view suffix : kSideSuffixes) {
        // The loader reports what is wrong with a side file, if it needs that one.
        const absl::StatusOr<InputFile> side = SideFileOf(file, suffix);
        if (side.ok()) MUSTER_RETURN_IF_ERROR(inputs.Add(*side));
      }
    }
  }
  if (spec.input_model().empty()) return inputs;
  MUSTER_ASSIGN_OR_RETURN(const InputFile model, FindFile(spec.input_model(), roots));
  MUSTER_RETURN_IF_ERROR(inputs.Add(model));
  return inputs;
}

absl::Status JobInputs::Add(const InputFile& file) {
  MUSTER_ASSIGN_OR_RETURN(const uint64_t contents, file.Fingerprint());
  MUSTER_ASSIGN_OR_RETURN(const absl::Time time, LastWritten(file));
  const int64_t written = absl::ToUnixNanos(time);
  files_.push_back({file.path, written});
  summary_.add_fingerprints(contents ^ std::hash<std::string>()(file.path));
  summary_.set_written_by(std::max(summary_.written_by(), written));
  return absl::OkStatus();
}

absl::Status JobInputs::CheckNotWrittenAfter(absl::Time time) const {
  v1::Inputs first = summary_;
  first.set_written_by(absl::ToUnixNanos(time));
  return CheckSameAs(first);
}

absl::Status JobInputs::CheckSameAs(const v1::Inputs& first) const {
  for (int i = 0; i < std::ssize(files_); ++i) {
    if (i >= first.fingerprints_size() || first.fingerprints(i) != summary_.fingerprints(i) ||
        files_[i].written > first.written_by()) {
      return InvalidArgument("the input files have changed since the job began, starting with %s",
                             files_[i].path);
    }
  }
  if (first.fingerprints_size() == std::ssize(files_)) return absl::OkStatus();
  return InvalidArgument("the input files have changed since the job began: %d of them are gone",
                         first.fingerprints_size() - files_.size());
}

}  // namespace muster
