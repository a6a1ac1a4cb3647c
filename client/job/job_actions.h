// What `muster train` and `muster job` both do with a job.
#pragma once

#include <string>
#include <string_view>

#include <absl/status/statusor.h>

#include "client/cluster/cluster_client.h"

namespace muster {

// INVALID_ARGUMENT unless a model can be written to `path`.
absl::Status CheckOutput(const std::string& path);

// Shows the job's progress on standard error, and returns it once it has succeeded. A failed job
// is ABORTED and a cancelled one CANCELLED, with the job's own message.
absl::StatusOr<v1::Job> FollowJob(const ClusterClient& client, const std::string& id,
                                  bool show_queueing);

// Both replace the file at `path` with the whole model, or leave it as it was.
absl::Status WriteModel(std::string_view model, const std::string& path);
absl::Status SaveModel(const ClusterClient& client, const std::string& id, const std::string& path);

// Prints the figures of a job that has succeeded on standard output.
void PrintResult(const v1::Job& job, bool json);

}  // namespace muster
