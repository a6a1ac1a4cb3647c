#pragma once

#include <string>
#include <vector>

#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include "proto/member.pb.h"

namespace muster {

class DataRoots;
struct InputFile;

// A job's files as they are now: its data, their side files, and the model that it continues.
class JobInputs {
 public:
  static absl::StatusOr<JobInputs> Find(const v1::JobSpec& spec, const DataRoots& roots);

  const v1::Inputs& summary() const { return summary_; }
  // INVALID_ARGUMENT, naming a file, unless the files are as when `first` was taken. A fingerprint
  // samples its file, so one that has been written since counts as changed whatever it holds.
  absl::Status CheckSameAs(const v1::Inputs& first) const;
  absl::Status CheckNotWrittenAfter(absl::Time time) const;

 private:
  struct File {
    std::string path;
    int64_t written = 0;  // As Inputs.written_by.
  };

  absl::Status Add(const InputFile& file);

  std::vector<File> files_;
  v1::Inputs summary_;
};

}  // namespace muster
