#include "coordinator/jobs.h"

#include <utility>

#include <google/protobuf/util/message_differencer.h>

#include "common/ids.h"
#include "common/log.h"
#include "common/status.h"
#include "proto/convert.h"

namespace muster::coordinator {
namespace {

constexpr size_t kMaxQueuedJobs = 1000;

absl::Status CheckSpec(const v1::JobSpec& spec) {
  if (spec.data().empty()) return InvalidArgument("a job needs data");
  for (const auto* paths : {&spec.data(), &spec.valid()}) {
    for (const std::string& path : *paths) {
      if (!path.starts_with('/')) return InvalidArgument("the path '%s' is not absolute", path);
    }
  }
  if (spec.workers() < 0 || spec.workers() > kMaxWorldSize) {
    return InvalidArgument("workers must be 0 to %d, not %d", kMaxWorldSize, spec.workers());
  }
  if (spec.threads() < 0 || spec.threads() > kMaxThreads) {
    return InvalidArgument("threads must be 0 to %d, not %d", kMaxThreads, spec.threads());
  }
  const int blocks = spec.feature_blocks();
  if (blocks < 0 || (blocks > 1 && (spec.workers() == 0 || spec.workers() % blocks != 0))) {
    return InvalidArgument("%d workers cannot form %d feature blocks", spec.workers(), blocks);
  }
  if (!v1::DeviceKind_IsValid(spec.device())) return InvalidArgument("unknown device kind");
  return absl::OkStatus();
}

void Announce(const Jobs::Entry& entry) {
  for (JobWatcher* watcher : entry.watchers) watcher->OnChange(entry.job);
}

}  // namespace

absl::Status Jobs::Restore() {
  MUSTER_ASSIGN_OR_RETURN(auto stored, store_.Load());
  for (auto& [position, job] : stored) {
    if (!IsFinished(job)) MUSTER_RETURN_IF_ERROR(store_.EraseModel(position));
    Add(position, std::move(job));
  }
  return absl::OkStatus();
}

Jobs::Entry& Jobs::Add(int64_t position, v1::Job job) {
  Entry& entry = entries_[position] = {.position = position, .job = std::move(job)};
  by_id_[entry.job.id()] = &entry;
  if (IsFinished(entry.job)) {
    finished_.push_back(&entry);
  } else {
    queue_[position] = &entry;
  }
  return entry;
}

absl::StatusOr<Jobs::Entry*> Jobs::Submit(const v1::SubmitJobRequest& request) {
  using google::protobuf::util::MessageDifferencer;
  const std::string id = request.id().empty() ? NewJobId() : request.id();
  MUSTER_RETURN_IF_ERROR(CheckName("the job id", id));
  MUSTER_RETURN_IF_ERROR(CheckSpec(request.spec()));
  if (const absl::StatusOr<Entry*> existing = Find(id); existing.ok()) {
    if (MessageDifferencer::Equals((*existing)->job.spec(), request.spec())) return *existing;
    return Error(absl::StatusCode::kAlreadyExists, "job %s exists, with another spec", id);
  }
  if (queue_.size() >= kMaxQueuedJobs) {
    return Error(absl::StatusCode::kResourceExhausted, "%d jobs are queued already", queue_.size());
  }

  v1::Job job;
  job.set_id(id);
  *job.mutable_spec() = request.spec();
  job.set_state(v1::JOB_STATE_QUEUED);
  const int64_t position = entries_.empty() ? 1 : entries_.rbegin()->first + 1;
  MUSTER_RETURN_IF_ERROR(store_.Save(position, job));
  Log("job %s is queued", id);
  return &Add(position, std::move(job));
}

absl::StatusOr<Jobs::Entry*> Jobs::Find(const std::string& id) {
  const auto found = by_id_.find(id);
  if (found == by_id_.end()) return Error(absl::StatusCode::kNotFound, "there is no job %s", id);
  return found->second;
}

void Jobs::SetWaitingFor(Entry& entry, const std::string& reason) {
  if (entry.job.waiting_for() == reason) return;
  entry.job.set_waiting_for(reason);
  Announce(entry);
}

void Jobs::Start(Entry& entry, int workers, v1::DeviceKind device) {
  queue_.erase(entry.position);
  entry.job.set_state(v1::JOB_STATE_RUNNING);
  entry.job.clear_waiting_for();
  entry.job.set_workers(workers);
  entry.job.set_device(device);
  Log("job %s is running on %d workers", entry.job.id(), workers);
  Announce(entry);
}

void Jobs::SetProgress(Entry& entry, const v1::Progress& progress) {
  *entry.job.mutable_progress() = progress;
  Announce(entry);
}

absl::Status Jobs::WriteChunk(const Entry& entry, const v1::ModelChunk& chunk) {
  return store_.WriteChunk(entry.position, chunk);
}

absl::Status Jobs::Succeed(Entry& entry, const v1::JobResult& result) {
  MUSTER_RETURN_IF_ERROR(store_.CheckModel(entry.position, result.model_size()));
  v1::Job job = entry.job;
  job.set_state(v1::JOB_STATE_SUCCEEDED);
  *job.mutable_progress() = result.progress();
  job.set_model_size(result.model_size());
  MUSTER_RETURN_IF_ERROR(store_.Save(entry.position, job));
  entry.job = std::move(job);
  Log("job %s succeeded", entry.job.id());
  Retire(entry);
  return absl::OkStatus();
}

void Jobs::Fail(Entry& entry, const absl::Status& cause) {
  v1::Job& job = entry.job;
  job.set_state(absl::IsCancelled(cause) ? v1::JOB_STATE_CANCELLED : v1::JOB_STATE_FAILED);
  job.clear_waiting_for();
  *job.mutable_error() = ToProto(cause);
  Log("job %s %s: %s", job.id(), StateName(job), cause.message());
  // The job must stop even with a full disk, at the price of running again after a restart.
  if (const absl::Status saved = store_.Save(entry.position, job); !saved.ok()) {
    Log("cannot store the end of job %s: %s", job.id(), saved.message());
  }
  Retire(entry);
}

void Jobs::Retire(Entry& entry) {
  queue_.erase(entry.position);
  Announce(entry);
  entry.watchers.clear();
  finished_.push_back(&entry);
  while (finished_.size() > kFinishedJobsKept && store_.Erase(finished_.front()->position).ok()) {
    const int64_t position = finished_.front()->position;
    by_id_.erase(finished_.front()->job.id());
    finished_.pop_front();
    entries_.erase(position);
  }
}

absl::StatusOr<v1::ModelChunk> Jobs::ReadChunk(const std::string& id, int64_t offset) {
  MUSTER_ASSIGN_OR_RETURN(const Entry* entry, Find(id));
  if (entry->job.state() != v1::JOB_STATE_SUCCEEDED) {
    return Error(absl::StatusCode::kFailedPrecondition, "job %s has no model: its state is %s", id,
                 StateName(entry->job));
  }
  if (offset == entry->job.model_size()) return v1::ModelChunk();
  return store_.ReadChunk(entry->position, offset);
}

void Jobs::Describe(v1::ClusterStatus& status) const {
  for (const auto& [position, entry] : entries_) *status.add_jobs() = entry.job;
}

}  // namespace muster::coordinator
