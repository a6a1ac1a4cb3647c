#pragma once

#include <memory>
#include <string>
#include <vector>

#include <absl/status/status.h>

#include "common/data_roots.h"
#include "worker/member/member_options.h"

namespace muster {

class Epoch;
class Gpu;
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
  // Safe from any thread.
  void Stop();

 private:
  Worker(const WorkerOptions& options, std::shared_ptr<Gpu> gpu);
  // Returns what ended the epoch.
  absl::Status TakePart(const std::shared_ptr<Epoch>& epoch);

  int threads_;
  DataRoots roots_;
  std::shared_ptr<Gpu> gpu_;
  std::shared_ptr<Session> session_;
};

}  // namespace muster
