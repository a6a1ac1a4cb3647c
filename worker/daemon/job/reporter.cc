#include "worker/daemon/job/reporter.h"

#include <algorithm>
#include <condition_variable>
#include <iterator>
#include <utility>

#include <absl/strings/numbers.h>
#include <oneapi/tbb/task_arena.h>

#include "common/clock.h"
#include "common/status.h"
#include "proto/curves.h"
#include "worker/member/epoch_reports.h"
#include "worker/tree/model/model_text.h"

namespace muster {
namespace {

constexpr Duration kCheckpointInterval = std::chrono::milliseconds(100);
constexpr size_t kChunkBytes = 1 << 20;
// About a chunk's worth.
constexpr size_t kLeavesPerCheckpoint = 8192;

absl::StatusOr<int> RoundsIn(const std::vector<std::string>& reply) {
  if (int rounds = 0; !reply.empty() && absl::SimpleAtoi(reply[0], &rounds)) return rounds;
  return absl::DataLossError("the coordinator's reply lacks a number of rounds");
}

}  // namespace

JobReporter::JobReporter(Session& session, const Epoch& epoch)
    : session_(session), epoch_(epoch), stored_rounds_(epoch.start().stored_rounds()) {}

absl::StatusOr<v1::Inputs> JobReporter::SettleInputs(const v1::Inputs& now) {
  v1::Request request;
  *request.mutable_inputs() = now;
  MUSTER_ASSIGN_OR_RETURN(const std::vector<std::string> reply, Send(std::move(request)));
  if (v1::Inputs first; !reply.empty() && first.ParseFromString(reply[0])) return first;
  return absl::DataLossError("the coordinator's reply lacks the job's inputs");
}

absl::StatusOr<std::vector<std::string>> JobReporter::FetchTrees() {
  std::vector<std::string> texts;
  for (int round = 0; round < start().stored_rounds();) {
    v1::Request request;
    request.mutable_fetch_trees()->set_first_round(round);
    MUSTER_ASSIGN_OR_RETURN(std::vector<std::string> reply, Send(std::move(request)));
    MUSTER_ASSIGN_OR_RETURN(round, RoundsIn(reply));
    std::move(reply.begin() + 1, reply.end(), std::back_inserter(texts));
  }
  return texts;
}

void JobReporter::RecordLoad(const v1::Progress& progress) {
  if (start().rank() != 0) return;
  sender_ = std::jthread([this, progress](const std::stop_token& stop) {
    v1::Checkpoint loaded;
    loaded.set_first_round(stored_rounds_);
    *loaded.mutable_progress() = progress;
    if (SendCheckpoint(std::move(loaded), "").ok()) KeepSending(stop);
  });
}

void JobReporter::RecordRound(const v1::Progress& progress, bool evaluated,
                              std::span<const Tree> round) {
  Round copy = {progress, evaluated, {round.begin(), round.end()}};
  const std::lock_guard lock(mutex_);
  rounds_.push_back(std::move(copy));
}

void JobReporter::KeepSending(const std::stop_token& stop) {
  std::condition_variable_any pause;
  absl::Status status;
  while (status.ok()) {
    std::unique_lock lock(mutex_);
    if (pause.wait_for(lock, stop, kCheckpointInterval, [&] { return stop.stop_requested(); })) {
      return;
    }
    lock.unlock();
    status = CatchUp();
  }
  ReportFailure(session_, epoch_, status, absl::InfiniteDuration()).IgnoreError();
}

void JobReporter::HandInTrees() {
  sender_ = {};
  if (rounds_.empty()) return;
  // No round starts there, so this only asks how many are stored.
  v1::Checkpoint question;
  question.set_first_round(-1);
  // After an error the job is over, or this worker is no longer part of it.
  if (SendCheckpoint(std::move(question), "").ok()) CatchUp().IgnoreError();
}

absl::Status JobReporter::CatchUp() {
  const int first = start().stored_rounds();
  std::unique_lock lock(mutex_);
  std::vector<const Round*> unstored;
  const int from = stored_rounds_;
  for (size_t i = from - first; i < rounds_.size(); ++i) unstored.push_back(&rounds_[i]);
  lock.unlock();

  while (stored_rounds_ >= from && stored_rounds_ - from < std::ssize(unstored)) {
    v1::Checkpoint checkpoint;
    checkpoint.set_first_round(stored_rounds_);
    std::vector<Tree> trees;
    size_t next = stored_rounds_ - from;
    for (size_t leaves = 0; next < unstored.size() && leaves < kLeavesPerCheckpoint; ++next) {
      for (const Tree& tree : unstored[next]->trees)
        leaves += trees.emplace_back(tree).leaves.size();
      checkpoint.set_rounds(checkpoint.rounds() + 1);
    }
    *checkpoint.mutable_progress() = unstored[next - 1]->progress;
    AddCurves(stored_rounds_ - first, from - first + next, *checkpoint.mutable_progress());
    // On this thread alone, so as to take none from the learner.
    const std::string text = tbb::task_arena(1).execute([&] { return FormatTrees(trees); });
    MUSTER_RETURN_IF_ERROR(SendCheckpoint(std::move(checkpoint), text));
  }
  return absl::OkStatus();
}

void JobReporter::AddCurves(size_t first, size_t end, v1::Progress& progress) {
  const std::lock_guard lock(mutex_);
  for (size_t i = first; i < std::min(end, rounds_.size()); ++i) {
    if (!rounds_[i].evaluated) continue;
    const v1::Progress& then = rounds_[i].progress;
    for (const v1::Metric& metric : then.metrics()) {
      AddPoint(metric.name(), then.round(), static_cast<float>(metric.value()),
               *progress.mutable_curves());
    }
  }
}

absl::Status JobReporter::SendCheckpoint(v1::Checkpoint checkpoint, std::string_view text) {
  checkpoint.set_size(std::ssize(text));
  v1::Request request;
  *request.mutable_checkpoint() = std::move(checkpoint);
  size_t offset = 0;
  do {
    request.mutable_checkpoint()->set_offset(static_cast<int64_t>(offset));
    request.mutable_checkpoint()->set_text(std::string(text.substr(offset, kChunkBytes)));
    MUSTER_ASSIGN_OR_RETURN(const std::vector<std::string> reply, Send(request));
    MUSTER_ASSIGN_OR_RETURN(stored_rounds_, RoundsIn(reply));
    offset += kChunkBytes;
  } while (offset < text.size());
  return absl::OkStatus();
}

absl::Status JobReporter::SendResult(const v1::Progress& progress, std::string_view model) {
  v1::Request request;
  for (size_t offset = 0; offset < model.size(); offset += kChunkBytes) {
    request.mutable_model_chunk()->set_offset(offset);
    request.mutable_model_chunk()->set_data(std::string(model.substr(offset, kChunkBytes)));
    MUSTER_RETURN_IF_ERROR(Send(request).status());
  }
  *request.mutable_result()->mutable_progress() = progress;
  AddCurves(stored_rounds_ - start().stored_rounds(), SIZE_MAX,
            *request.mutable_result()->mutable_progress());
  request.mutable_result()->set_model_size(model.size());
  return Send(request).status();
}

absl::StatusOr<std::vector<std::string>> JobReporter::Send(v1::Request request) {
  return session_.Call(epoch_, std::move(request), absl::InfiniteDuration());
}

}  // namespace muster
