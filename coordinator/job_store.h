#pragma once

#include <cstdint>
#include <map>
#include <string>

#include <absl/status/statusor.h>

#include "coordinator/database.h"
#include "proto/member.pb.h"

namespace muster::coordinator {

// Jobs and their models on disk. A job's key is its position in the order of submission.
class JobStore {
 public:
  explicit JobStore(Database& database) : database_(database) {}

  absl::StatusOr<std::map<int64_t, v1::Job>> Load();
  // Unless the job has succeeded, whatever was stored of its model goes.
  absl::Status Save(int64_t position, const v1::Job& job);
  absl::Status Erase(int64_t position);

  absl::Status WriteChunk(int64_t position, const v1::ModelChunk& chunk);
  // DATA_LOSS unless a chunk starts at `offset`.
  absl::StatusOr<v1::ModelChunk> ReadChunk(int64_t position, int64_t offset);
  // DATA_LOSS unless the chunks cover exactly `size` bytes.
  absl::Status CheckModel(int64_t position, int64_t size);
  absl::Status EraseModel(int64_t position);

 private:
  Database& database_;
};

}  // namespace muster::coordinator
