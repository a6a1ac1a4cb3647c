#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include <absl/status/status.h>

#include "common/data_roots.h"
#include "worker/member/member_options.h"

namespace muster {

class Epoch;
class Gpu;
class JobReporter;
class Session;

struct WorkerOptions {
  MemberOptions member;
  // The most threads that a job gets, and what it gets by default. 0 leaves that to the job.
  int threads = 0;
  // Jobs may read under these folders, and the files that RootsFor gives for these paths.
  std::vector<std::string> data_roots;
  std::vector<std::string> data_paths;
};

// Takes jobs and clients' worlds from the coordinator, one at a time.
class Worker {
 public:
  // Checks the worker's GPU, if it has one, and starts to connect. Call Run on the same thread.
  static absl::StatusOr<std::unique_ptr<Worker>> Create(const WorkerOptions& options);

  // Returns why the worker can take no more jobs: it was stopped or dropped, or its GPU may be in a
  // bad state. INVALID_ARGUMENT means that the coordinator refuses its options. If a job that is
  // over does not let go, it ends the process with kExitReplaceMe.
  absl::Status Run();
  // Both are safe from any thread. Drain has Run break off its work, hand in its trees, and return.
  void Stop();
  void Drain();

 private:
  Worker(const WorkerOptions& options, std::shared_ptr<Gpu> gpu);
  // Both return what ended the epoch.
  absl::Status TakePart(const std::shared_ptr<Epoch>& epoch);
  absl::Status Work(const std::shared_ptr<Epoch>& epoch, JobReporter& reporter);
  // Null between epochs. Returns whether the worker is draining.
  bool SetEpoch(std::shared_ptr<Epoch> epoch);

  int threads_;
  DataRoots roots_;
  std::shared_ptr<Gpu> gpu_;
  std::shared_ptr<Session> session_;

  std::mutex mutex_;
  std::shared_ptr<Epoch> epoch_;
  bool draining_ = false;
};

}  // namespace muster
