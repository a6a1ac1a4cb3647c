#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <set>
#include <string>
#include <unordered_map>

#include <absl/status/statusor.h>

#include "coordinator/job_store.h"
#include "proto/coordinator.pb.h"

namespace muster::coordinator {

// Told of a job's every change. Neither blocks nor calls back.
class JobWatcher {
 public:
  virtual ~JobWatcher() = default;
  virtual void OnChange(const v1::Job& job) = 0;
};

// The record of every job. Submissions and final states are stored before anyone hears of them.
// Progress is not stored, so a job that was running when the coordinator stopped is queued again.
class Jobs {
 public:
  // Beyond this many, the job that finished first is forgotten, with its model.
  static constexpr size_t kFinishedJobsKept = 1000;

  struct Entry {
    int64_t position = 0;  // In the order of submission.
    v1::Job job;
    std::set<JobWatcher*> watchers;
  };

  explicit Jobs(Database& database) : store_(database) {}
  // Reads the stored jobs. Call it first.
  absl::Status Restore();

  absl::StatusOr<Entry*> Submit(const v1::SubmitJobRequest& request);
  absl::StatusOr<Entry*> Find(const std::string& id);
  // The queued jobs, by position.
  const std::map<int64_t, Entry*>& queue() const { return queue_; }

  void SetWaitingFor(Entry& entry, const std::string& reason);
  void Start(Entry& entry, int workers, v1::DeviceKind device);
  void SetProgress(Entry& entry, const v1::Progress& progress);
  absl::Status WriteChunk(const Entry& entry, const v1::ModelChunk& chunk);
  // On an error the job is still running.
  absl::Status Succeed(Entry& entry, const v1::JobResult& result);
  // A cause of CANCELLED cancels the job.
  void Fail(Entry& entry, const absl::Status& cause);

  // The chunk of a job's model that starts at `offset`. Empty at the end of the model.
  absl::StatusOr<v1::ModelChunk> ReadChunk(const std::string& id, int64_t offset);

  void Describe(v1::ClusterStatus& status) const;

 private:
  Entry& Add(int64_t position, v1::Job job);
  void Retire(Entry& entry);

  JobStore store_;
  std::map<int64_t, Entry> entries_;  // By position.
  std::unordered_map<std::string, Entry*> by_id_;
  std::map<int64_t, Entry*> queue_;
  std::deque<Entry*> finished_;
};

}  // namespace muster::coordinator
