#include "coordinator/job_store.h"

#include "common/status.h"

namespace muster::coordinator {

absl::StatusOr<std::map<int64_t, v1::Job>> JobStore::Load() {
  std::map<int64_t, v1::Job> jobs;
  bool intact = true;
  MUSTER_RETURN_IF_ERROR(
      database_.Run("SELECT position, job FROM jobs", {}, [&](const Database::Row& row) {
        intact &= jobs[row.Integer(0)].ParseFromString(row.Bytes(1));
      }));
  if (!intact) return absl::DataLossError("the state folder holds a damaged job");
  return jobs;
}

absl::Status JobStore::Save(int64_t position, const v1::Job& job) {
  return database_.Transact([&] {
    if (job.state() != v1::JOB_STATE_SUCCEEDED) MUSTER_RETURN_IF_ERROR(EraseModel(position));
    return database_.Run("REPLACE INTO jobs VALUES (?, ?)", {position, job.SerializeAsString()});
  });
}

absl::Status JobStore::Erase(int64_t position) {
  return database_.Transact([&] {
    MUSTER_RETURN_IF_ERROR(EraseModel(position));
    return database_.Run("DELETE FROM jobs WHERE position = ?", {position});
  });
}

absl::Status JobStore::WriteChunk(int64_t position, const v1::ModelChunk& chunk) {
  if (chunk.data().empty()) return InvalidArgument("a chunk of a model cannot be empty");
  return database_.Run("REPLACE INTO model_chunks VALUES (?, ?, ?)",
                       {position, chunk.offset(), chunk.data()});
}

absl::StatusOr<v1::ModelChunk> JobStore::ReadChunk(int64_t position, int64_t offset) {
  v1::ModelChunk chunk;
  chunk.set_offset(offset);
  MUSTER_RETURN_IF_ERROR(
      database_.Run("SELECT data FROM model_chunks WHERE job = ? AND start = ?", {position, offset},
                    [&](const Database::Row& row) { chunk.set_data(row.Bytes(0)); }));
  if (chunk.data().empty()) {
    return Error(absl::StatusCode::kDataLoss, "the stored model has a gap at byte %d", offset);
  }
  return chunk;
}

absl::Status JobStore::CheckModel(int64_t position, int64_t size) {
  int64_t covered = 0;
  const auto extend = [&](const Database::Row& row) {
    if (row.Integer(0) == covered) covered += row.Integer(1);
  };
  MUSTER_RETURN_IF_ERROR(
      database_.Run("SELECT start, length(data) FROM model_chunks WHERE job = ? ORDER BY start",
                    {position}, extend));
  if (covered == size && size > 0) return absl::OkStatus();
  return Error(absl::StatusCode::kDataLoss, "received %d bytes of a model of %d", covered, size);
}

absl::Status JobStore::EraseModel(int64_t position) {
  return database_.Run("DELETE FROM model_chunks WHERE job = ?", {position});
}

}  // namespace muster::coordinator
