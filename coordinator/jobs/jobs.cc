#include "coordinator/jobs/jobs.h"

#include <algorithm>
#include <climits>
#include <utility>

#include <google/protobuf/util/message_differencer.h>

#include "common/ids.h"
#include "common/log.h"
#include "common/object_path.h"
#include "common/status.h"
#include "proto/curves.h"
#include "proto/errors.h"
#include "proto/limits.h"
#include "proto/status_words.h"

namespace muster::coordinator {
namespace {

constexpr size_t kMaxQueuedJobs = 1000;
constexpr size_t kMaxSpecBytes = 1 << 20;
constexpr int kRecoveriesKept = 32;

absl::Status CheckSpec(const v1::JobSpec& spec) {
  if (spec.data().empty()) return InvalidArgument("a job needs data");
  if (spec.ByteSizeLong() > kMaxSpecBytes) {
    return InvalidArgument("a job's spec is over 1 MiB: name a folder or a pattern, not each file");
  }
  for (const auto* paths : {&spec.data(), &spec.valid()}) {
    for (const std::string& path : *paths) MUSTER_RETURN_IF_ERROR(CheckSharedPath(path));
  }
  if (!spec.input_model().empty()) MUSTER_RETURN_IF_ERROR(CheckSharedPath(spec.input_model()));
  if (spec.workers() < 0 || spec.workers() > kMaxWorldSize) {
    return InvalidArgument("workers must be 0 to %d, not %d", kMaxWorldSize, spec.workers());
  }
  const int most = spec.workers() > 0 ? spec.workers() : kMaxWorldSize;
  if (spec.min_workers() < 0 || spec.min_workers() > most) {
    return InvalidArgument("min_workers must be 0 to %d, not %d", most, spec.min_workers());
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

v1::Job Summary(const v1::Job& job) {
  v1::Job summary;
  summary.set_id(job.id());
  summary.set_state(job.state());
  summary.set_waiting_for(job.waiting_for());
  summary.set_workers(job.workers());
  summary.set_device(job.device());
  summary.set_recoveries(job.recoveries());
  if (job.has_error()) *summary.mutable_error() = job.error();
  if (job.has_progress()) (*summary.mutable_progress() = job.progress()).clear_notes();
  return summary;
}

}  // namespace

absl::Status Jobs::Restore() {
  MUSTER_ASSIGN_OR_RETURN(auto stored, store_.Load());
  MUSTER_ASSIGN_OR_RETURN(auto histories, store_.LoadHistories());
  for (auto& [position, job] : stored) {
    Add(position, std::move(job)).history = std::move(histories[position]);
  }
  std::ranges::stable_sort(finished_, {},
                           [](const Entry* entry) { return entry->history.finish_number(); });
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
  std::string id = request.spec().name().empty() ? request.id() : request.spec().name();
  if (id.empty()) id = NewJobId();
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
  store_.Save(position, job);
  if (absl::Status failure = journal_.Sync(); !failure.ok()) {
    store_.Erase(position);
    return failure;
  }
  Log("job %s is queued", id);
  return &Add(position, std::move(job));
}

absl::StatusOr<Jobs::Entry*> Jobs::Find(const std::string& id) {
  const auto found = by_id_.find(id);
  if (found == by_id_.end()) return Error(absl::StatusCode::kNotFound, "there is no job %s", id);
  return found->second;
}

absl::Status Jobs::Watch(const std::string& id, JobWatcher& watcher) {
  MUSTER_ASSIGN_OR_RETURN(const Entry* entry, Find(id));
  MUSTER_RETURN_IF_ERROR(journal_.Sync());
  watchers_[id].insert(&watcher);
  watcher.OnChange(entry->job);
  return absl::OkStatus();
}

void Jobs::Unwatch(const std::string& id, JobWatcher& watcher) {
  const auto found = watchers_.find(id);
  if (found == watchers_.end()) return;
  found->second.erase(&watcher);
  if (found->second.empty()) watchers_.erase(found);
}

void Jobs::WarnWatchers(const std::string& waiting_for) {
  for (const auto& [id, watchers] : watchers_) {
    const absl::StatusOr<Entry*> entry = Find(id);
    if (!entry.ok()) continue;
    v1::Job job = (*entry)->job;
    if (IsFinished(job)) job.set_state(v1::JOB_STATE_RUNNING);  // Its end may not be stored.
    job.set_waiting_for(waiting_for);
    for (JobWatcher* watcher : watchers) watcher->OnChange(job);
    Announce(**entry);
  }
}

void Jobs::SetProgress(Entry& entry, const v1::Progress& progress) {
  AddPoints(progress.curves(), *entry.history.mutable_curves());
  // A cleared field keeps its memory, and a copy does not.
  v1::Progress kept = progress;
  kept.clear_curves();
  *entry.job.mutable_progress() = kept;
}

void Jobs::Save(const Entry& entry) {
  store_.Save(entry.position, entry.job);
  store_.SaveHistory(entry.position, entry.history);
  Announce(entry);
}

void Jobs::Announce(const Entry& entry) {
  journal_.Then([this, job = entry.job] {
    const auto found = watchers_.find(job.id());
    if (found == watchers_.end()) return;
    for (JobWatcher* watcher : found->second) watcher->OnChange(job);
  });
}

void Jobs::SetWaitingFor(Entry& entry, const std::string& reason) {
  if (entry.job.waiting_for() == reason) return;
  entry.job.set_waiting_for(reason);
  Announce(entry);
}

void Jobs::Start(Entry& entry, int workers, v1::DeviceKind device) {
  queue_.erase(entry.position);
  v1::Job& job = entry.job;
  job.set_state(v1::JOB_STATE_RUNNING);
  job.clear_waiting_for();
  job.set_workers(workers);
  job.set_device(device);
  job.set_full_workers(std::max(job.full_workers(), workers));
  Log("job %s is running on %d workers, from round %d", job.id(), workers, job.stored_rounds());
  Save(entry);
}

void Jobs::Interrupt(Entry& entry, const absl::Status& loss) {
  queue_[entry.position] = &entry;
  entry.job.set_workers(0);
  if (!loss.ok()) {
    entry.job.set_recoveries(entry.job.recoveries() + 1);
    entry.job.set_last_loss(ToProto(loss).message());
    auto& recoveries = *entry.history.mutable_recoveries();
    if (recoveries.size() >= kRecoveriesKept) recoveries.erase(recoveries.begin());
    monitor::History::Recovery& recovery = *recoveries.Add();
    recovery.set_round(entry.job.stored_rounds());
    recovery.set_cause(entry.job.last_loss());
    counts_.set_recoveries(counts_.recoveries() + 1);
    Log("job %s is recovering: %s", entry.job.id(), loss.message());
  }
  store_.EraseModel(entry.position);
  Save(entry);
}

absl::Status Jobs::AddCheckpoint(Entry& entry, const v1::Checkpoint& checkpoint,
                                 std::string& partial) {
  constexpr int64_t kMaxBytes = 512 << 20;
  v1::Job& job = entry.job;
  if (checkpoint.size() > kMaxBytes) {
    return InvalidArgument("the trees of a round take more than %d MiB", kMaxBytes >> 20);
  }
  if (checkpoint.rounds() < 0 || checkpoint.rounds() > INT_MAX - job.stored_rounds()) {
    return InvalidArgument("a checkpoint cannot have %d rounds", checkpoint.rounds());
  }
  const bool follows = checkpoint.first_round() == job.stored_rounds();
  if (!follows || checkpoint.offset() == 0) partial = std::string();
  if (!follows || checkpoint.offset() != std::ssize(partial)) return absl::OkStatus();
  partial += checkpoint.text();
  if (std::ssize(partial) < checkpoint.size()) return absl::OkStatus();

  std::string text = std::exchange(partial, {});
  if (checkpoint.rounds() > 0) {
    store_.WriteTrees(entry.position, job.stored_rounds(), checkpoint.rounds(), std::move(text));
    job.set_stored_rounds(job.stored_rounds() + checkpoint.rounds());
    counts_.set_rounds(counts_.rounds() + checkpoint.rounds());
  }
  SetProgress(entry, checkpoint.progress());
  job.mutable_progress()->set_round(job.stored_rounds());
  Save(entry);
  return absl::OkStatus();
}

absl::Status Jobs::Succeed(Entry& entry, const v1::JobResult& result) {
  MUSTER_RETURN_IF_ERROR(store_.CheckModel(entry.position, result.model_size()));
  entry.job.set_state(v1::JOB_STATE_SUCCEEDED);
  SetProgress(entry, result.progress());
  // The last rounds come only with the model.
  const int64_t rounds = result.progress().round();
  counts_.set_rounds(counts_.rounds() + std::max<int64_t>(rounds - entry.job.stored_rounds(), 0));
  entry.job.set_model_size(result.model_size());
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
  Retire(entry);
}

void Jobs::Retire(Entry& entry) {
  queue_.erase(entry.position);
  entry.history.set_finish_number(
      finished_.empty() ? 1 : finished_.back()->history.finish_number() + 1);
  ++(*counts_.mutable_finished_jobs())[StateName(entry.job)];
  Save(entry);
  finished_.push_back(&entry);
  while (finished_.size() > kFinishedJobsKept) {
    const int64_t position = finished_.front()->position;
    store_.Erase(position);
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

void Jobs::Summarise(monitor::Overview& overview) const {
  *overview.mutable_counts() = counts_;
  for (const auto& [position, entry] : entries_) {
    *overview.mutable_status()->add_jobs() = Summary(entry.job);
  }
}

}  // namespace muster::coordinator
