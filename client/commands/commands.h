// The commands that train or talk to a cluster, with their arguments as typed. Each returns
// INVALID_ARGUMENT for a wrong call, and any other error for a failed run.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <absl/status/status.h>

#include "client/contact.h"
#include "coordinator/server.h"
#include "worker/comm/open.h"

namespace muster {

struct TrainArguments {
  std::vector<std::string> data;
  std::vector<std::string> valid;
  std::string label;
  std::string weight;
  std::vector<std::string> ignore;
  std::vector<std::string> categorical;
  std::string query;
  std::string input_model;
  std::string config;
  std::string objective;
  std::vector<std::string> params;  // Each is name=value.
  std::string output;

  Contact coordinator = {.address =
                             ""};  // With no address, it trains on a cluster of the command's own.
  std::string id;                  // Empty for a new one.
  std::string state;               // For a cluster of the command's own.
  int workers = 0;
  int min_workers = 1;
  std::optional<std::string> mesh;
  int threads = 0;
  std::string device = "auto";
  std::string nccl_library = CommunicatorOptions().nccl_library;
  bool json = false;
};

absl::Status RunTrain(const TrainArguments& typed);

struct ClientArguments {
  Contact coordinator;
  std::string job;
  std::string output;
  bool json = false;
};

absl::Status RunStatus(const ClientArguments& arguments);
absl::Status RunHealth(const ClientArguments& arguments);
absl::Status RunJobList(const ClientArguments& arguments);
absl::Status RunJobWatch(const ClientArguments& arguments);
absl::Status RunJobCancel(const ClientArguments& arguments);
absl::Status RunJobFetch(const ClientArguments& arguments);

}  // namespace muster
