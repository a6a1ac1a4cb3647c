#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "client/cluster/contact.h"
#include "worker/comm/open.h"

namespace muster {

// The options of `muster train`, as typed.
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

  // With no address, it trains on a cluster of the command's own.
  Contact coordinator = {.address = ""};
  std::string id;     // Empty for a new one.
  std::string state;  // For a cluster of the command's own.
  int workers = 0;
  int min_workers = 1;
  std::optional<std::string> mesh;
  int threads = 0;
  std::string device = "auto";
  std::string nccl_library = CommunicatorOptions().nccl_library;
  bool json = false;
};

// What `muster train` was told by its options, -p and a LightGBM configuration file together. The
// command line wins over the file.
struct TrainSettings {
  TrainArguments arguments;                   // With LightGBM's names for its options taken in.
  std::map<std::string, std::string> params;  // The training parameters, checked.
};

absl::StatusOr<TrainSettings> SettleTraining(TrainArguments arguments);

// What LightGBM's parameters say about where to train.
struct Resources {
  int threads = 0;                    // 0 chooses.
  std::optional<std::string> device;  // As --device takes it.
};

// Removes those from `params`, which have their main names.
absl::StatusOr<Resources> TakeResources(std::map<std::string, std::string>& params);

}  // namespace muster
