#include "client/job/lone_job.h"

#include <unistd.h>

#include <iostream>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "client/output/progress_display.h"
#include "common/data_roots.h"
#include "common/status.h"
#include "worker/daemon/job/runner.h"
#include "worker/member/solo_session.h"

namespace muster {
namespace {

// Takes the reports that a worker would send to its coordinator.
class JobSession final : public Session {
 public:
  explicit JobSession(const v1::JobSpec& spec) {
    *result_.job.mutable_spec() = spec;
    result_.job.set_workers(1);
    result_.job.set_device(v1::DEVICE_KIND_CPU);
    display_.Show(result_.job);
  }

  const MemberOptions& options() const override { return solo_->options(); }
  absl::StatusOr<std::string> LocalAddress() override { return solo_->LocalAddress(); }
  absl::StatusOr<std::shared_ptr<Epoch>> NextEpoch(absl::Duration timeout) override {
    return solo_->NextEpoch(timeout);
  }
  absl::Status Diagnose(const absl::Status& timeout) override { return solo_->Diagnose(timeout); }
  void Close() override { solo_->Close(); }

  absl::StatusOr<std::vector<std::string>> Call(const Epoch& epoch, v1::Request request,
                                                absl::Duration timeout) override {
    const std::lock_guard lock(mutex_);
    if (request.has_inputs()) {
      if (first_inputs_.empty()) first_inputs_.push_back(request.inputs().SerializeAsString());
      return first_inputs_;
    }
    if (request.has_checkpoint()) {
      const v1::Checkpoint& checkpoint = request.checkpoint();
      Show(checkpoint.progress());
      return std::vector{std::to_string(checkpoint.first_round() + checkpoint.rounds())};
    }
    if (request.has_model_chunk()) result_.model += request.model_chunk().data();
    if (request.has_result()) {
      Show(request.result().progress());
      result_.job.set_state(v1::JOB_STATE_SUCCEEDED);
    }
    return solo_->Call(epoch, std::move(request), timeout);
  }

  FinishedJob TakeResult() {
    const std::lock_guard lock(mutex_);
    return std::move(result_);
  }

 private:
  void Show(const v1::Progress& progress) {
    // Checkpoints come from a thread of their own, so one may follow the result.
    if (result_.job.state() == v1::JOB_STATE_SUCCEEDED) return;
    *result_.job.mutable_progress() = progress;
    display_.Show(result_.job);
  }

  const std::unique_ptr<Session> solo_ = OpenSoloSession({}, "job");
  std::mutex mutex_;
  ProgressDisplay display_{std::cerr, TerminalWidth(STDERR_FILENO)};
  std::vector<std::string> first_inputs_;
  FinishedJob result_;
};

absl::Status Run(const v1::JobSpec& spec, const std::shared_ptr<Session>& session) {
  MUSTER_ASSIGN_OR_RETURN(const auto epoch, session->NextEpoch(absl::InfiniteDuration()));
  JobReporter reporter(*session, *epoch);
  World world(session, epoch);
  return RunJob(spec, DataRoots::Anywhere(), world, reporter, /*gpu=*/nullptr, /*max_threads=*/0);
}

}  // namespace

absl::StatusOr<FinishedJob> RunLoneJob(const v1::JobSpec& spec) {
  const auto session = std::make_shared<JobSession>(spec);
  const absl::Status status = Run(spec, session);
  if (!status.ok()) return absl::AbortedError(status.message());
  return session->TakeResult();
}

}  // namespace muster
