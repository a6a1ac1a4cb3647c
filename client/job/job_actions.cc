#include "client/job/job_actions.h"

#include <unistd.h>

#include <iostream>

#include "client/output/json_output.h"
#include "client/output/progress_display.h"
#include "common/printable.h"
#include "common/status.h"
#include "worker/data/files/output_file.h"

namespace muster {

absl::Status CheckOutput(const std::string& path) {
  const absl::Status writable = OutputFile::Check(path);
  return writable.ok() ? writable : absl::InvalidArgumentError(writable.message());
}

absl::StatusOr<v1::Job> FollowJob(const ClusterClient& client, const std::string& id,
                                  bool show_queueing) {
  ProgressDisplay display(std::cerr, TerminalWidth(STDERR_FILENO));
  MUSTER_ASSIGN_OR_RETURN(v1::Job job, client.Watch(id, [&](const v1::Job& now) {
    if (show_queueing || now.state() != v1::JOB_STATE_QUEUED) display.Show(now);
  }));
  if (job.state() == v1::JOB_STATE_SUCCEEDED) return job;
  const bool cancelled = job.state() == v1::JOB_STATE_CANCELLED;
  return absl::Status(cancelled ? absl::StatusCode::kCancelled : absl::StatusCode::kAborted,
                      job.error().message());
}

absl::Status WriteModel(std::string_view model, const std::string& path) {
  MUSTER_ASSIGN_OR_RETURN(OutputFile output, OutputFile::Create(path));
  MUSTER_RETURN_IF_ERROR(output.Append(model));
  return output.Commit();
}

absl::Status SaveModel(const ClusterClient& client, const std::string& id,
                       const std::string& path) {
  // Fetched whole first, so that no temporary file lies about while the network is slow.
  MUSTER_ASSIGN_OR_RETURN(const std::string model, client.FetchModel(id));
  return WriteModel(model, path);
}

void PrintResult(const v1::Job& job, bool json) {
  if (json) {
    std::cout << ResultJson(job) << '\n';
    return;
  }
  const v1::Progress& progress = job.progress();
  std::cout << absl::StreamFormat("trained %d rounds on %d rows and %d features in %.2f s\n",
                                  progress.round(), progress.rows(), progress.features(),
                                  progress.load_seconds() + progress.train_seconds());
  for (const v1::Metric& metric : progress.metrics()) {
    std::cout << absl::StreamFormat("%s: %.6g\n", Printable(metric.name()), metric.value());
  }
}

}  // namespace muster
