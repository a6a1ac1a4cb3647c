#include "worker/daemon/worker.h"

#include <cstdlib>
#include <future>
#include <thread>
#include <utility>

#include "common/heap.h"
#include "common/log.h"
#include "common/status.h"
#include "proto/errors.h"
#include "worker/comm/relayed_error.h"
#include "worker/daemon/job/runner.h"
#include "worker/daemon/supervisor.h"
#include "worker/daemon/tasks/runner.h"
#include "worker/data/search/find_files.h"
#include "worker/member/epoch_reports.h"
#include "worker/member/session.h"
#include "worker/member/world.h"
#include "worker/tree/cuda/gpu.h"
#include "worker/tree/cuda/open_gpu.h"

namespace muster {
namespace {

// The coordinator blames whoever reports an error, so the rank that it arose on gets this long to.
constexpr absl::Duration kCulpritTime = absl::Seconds(30);

// Ends the process unless it is destroyed soon after its epoch ends: NCCL's abort can hang, and so
// can a read from a lost file server.
class Watchdog {
 public:
  explicit Watchdog(Epoch& epoch)
      : thread_([&epoch, released = release_.get_future()] {
          epoch.AwaitEnd().IgnoreError();
          if (released.wait_for(kPatience) == std::future_status::ready) return;
          Log("%s is over, but its work does not stop", epoch.start().world());
          std::_Exit(kExitReplaceMe);
        }) {}
  ~Watchdog() { release_.set_value(); }

 private:
  static constexpr std::chrono::seconds kPatience{30};

  std::promise<void> release_;
  std::jthread thread_;
};

DataRoots RootsOf(const WorkerOptions& options) {
  std::vector<std::string> roots = RootsFor(options.data_paths);
  roots.insert(roots.end(), options.data_roots.begin(), options.data_roots.end());
  return {roots, options.member.credentials};
}

v1::Registration WorkerRole() {
  v1::Registration role;
  role.mutable_worker();
  return role;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Worker>> Worker::Create(const WorkerOptions& options) {
  std::shared_ptr<Gpu> gpu;
  if (options.member.cuda_device) {
    MUSTER_ASSIGN_OR_RETURN(gpu, OpenGpu(*options.member.cuda_device));
  }
  return std::unique_ptr<Worker>(new Worker(options, std::move(gpu)));
}

Worker::Worker(const WorkerOptions& options, std::shared_ptr<Gpu> gpu)
    : threads_(options.threads),
      roots_(RootsOf(options)),
      gpu_(std::move(gpu)),
      session_(Session::Open(options.member, WorkerRole())) {}

absl::Status Worker::Run() {
  const absl::Duration forever = absl::InfiniteDuration();
  while (true) {
    MUSTER_ASSIGN_OR_RETURN(const std::shared_ptr<Epoch> epoch, session_->NextEpoch(forever));
    const v1::EpochStart& start = epoch->start();
    Log("%s: starting as rank %d of %d", start.world(), start.rank(), start.size());
    SetEpoch(epoch);
    absl::Status outcome = TakePart(epoch);
    if (SetEpoch(nullptr)) return absl::CancelledError("the worker has drained");
    // CUDA's errors are sticky, and an aborted NCCL may have left threads and sockets behind.
    const bool harmless =
        outcome.ok() || IsInputError(outcome) || absl::IsResourceExhausted(outcome);
    if (gpu_ && !(harmless && gpu_->status().ok())) return outcome.ok() ? gpu_->status() : outcome;

    MUSTER_RETURN_IF_ERROR(ReportReady(*session_, *epoch, forever));
    ReleaseFreedMemory();
  }
}

absl::Status Worker::TakePart(const std::shared_ptr<Epoch>& epoch) {
  JobReporter reporter(*session_, *epoch);
  absl::Status outcome = Work(epoch, reporter);
  Log("%s: %s", epoch->start().world(), outcome.ok() ? "done" : outcome.message());
  if (absl::IsUnavailable(outcome)) reporter.HandInTrees();
  return outcome;
}

absl::Status Worker::Work(const std::shared_ptr<Epoch>& epoch, JobReporter& reporter) {
  const Watchdog watchdog(*epoch);
  World world(session_, epoch);
  const absl::Status status =
      epoch->start().has_job()
          ? RunJob(epoch->start().job(), roots_, world, reporter, gpu_.get(), threads_)
          : RunTasks(*session_, *epoch, world, gpu_.get());
  if (IsRelayed(status)) epoch->AwaitEnd(kCulpritTime).IgnoreError();
  if (!status.ok())
    ReportFailure(*session_, *epoch, status, absl::InfiniteDuration()).IgnoreError();
  // Closing the communicators any sooner would show peers a lost connection instead of the cause.
  return epoch->AwaitEnd();
}

bool Worker::SetEpoch(std::shared_ptr<Epoch> epoch) {
  const std::lock_guard lock(mutex_);
  epoch_ = std::move(epoch);
  return draining_;
}

void Worker::Stop() { session_->Close(); }

void Worker::Drain() {
  const std::lock_guard lock(mutex_);
  draining_ = true;
  if (epoch_ == nullptr) return Stop();
  epoch_->End(absl::UnavailableError("this worker is shutting down"));
}

}  // namespace muster
