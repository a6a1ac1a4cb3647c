#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <set>
#include <string>
#include <unordered_map>

#include <absl/status/statusor.h>

#include "coordinator/jobs/job_store.h"
#include "proto/coordinator.pb.h"

namespace muster::coordinator {

// Told of a job's every change. Neither blocks nor calls back.
class JobWatcher {
 public:
  virtual ~JobWatcher() = default;
  virtual void OnChange(const v1::Job& job) = 0;
};

// The record of every job. Watchers hear of a change once it is stored.
class Jobs {
 public:
  // Beyond this many, the job that finished first is forgotten, with its model.
  static constexpr size_t kFinishedJobsKept = 1000;

  struct Entry {
    int64_t position = 0;  // In the order of submission.
    v1::Job job;
    monitor::History history;
  };

  explicit Jobs(Journal& journal) : journal_(journal), store_(journal) {}
  // Reads the stored jobs, and queues the unfinished ones. Call it first.
  absl::Status Restore();
  JobStore& store() { return store_; }

  // Returns once the job is stored.
  absl::StatusOr<Entry*> Submit(const v1::SubmitJobRequest& request);
  absl::StatusOr<Entry*> Find(const std::string& id);
  // The jobs that wait for their first or their next epoch, by position.
  const std::map<int64_t, Entry*>& queue() const { return queue_; }
  // For a restored job whose epoch is still running.
  void Dequeue(const Entry& entry) { queue_.erase(entry.position); }

  absl::Status Watch(const std::string& id, JobWatcher& watcher);
  void Unwatch(const std::string& id, JobWatcher& watcher);
  // Tells all watchers at once that their jobs wait for something. No job is changed.
  void WarnWatchers(const std::string& waiting_for);

  void SetWaitingFor(Entry& entry, const std::string& reason);
  void Start(Entry& entry, int workers, v1::DeviceKind device);
  // Puts a running job back in the queue. `loss` is OK if its epoch was ended on purpose.
  void Interrupt(Entry& entry, const absl::Status& loss);
  // Takes one request of a checkpoint. `partial` is the sender's, and gathers a long text.
  absl::Status AddCheckpoint(Entry& entry, const v1::Checkpoint& checkpoint, std::string& partial);
  // On an error the job is still running.
  absl::Status Succeed(Entry& entry, const v1::JobResult& result);
  // A cause of CANCELLED cancels the job.
  void Fail(Entry& entry, const absl::Status& cause);

  // The chunk of a job's model that starts at `offset`. Empty at the end of the model.
  absl::StatusOr<v1::ModelChunk> ReadChunk(const std::string& id, int64_t offset);

  void Describe(v1::ClusterStatus& status) const;
  void Summarise(monitor::Overview& overview) const;

 private:
  Entry& Add(int64_t position, v1::Job job);
  void SetProgress(Entry& entry, const v1::Progress& progress);
  void Save(const Entry& entry);
  void Announce(const Entry& entry);
  void Retire(Entry& entry);

  Journal& journal_;
  JobStore store_;
  std::map<int64_t, Entry> entries_;  // By position.
  std::unordered_map<std::string, Entry*> by_id_;
  std::map<int64_t, Entry*> queue_;
  std::deque<Entry*> finished_;                            // In the order of finishing.
  std::map<std::string, std::set<JobWatcher*>> watchers_;  // By job.
  monitor::Counts counts_;
};

}  // namespace muster::coordinator
