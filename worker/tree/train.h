// The boosting loop.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "worker/comm/communicator.h"
#include "worker/data/dataset.h"
#include "worker/tree/model/model.h"
#include "worker/tree/params.h"

namespace muster {

class Gpu;

// This rank's place in a rows x features mesh. World ranks are laid out row-major, so rank w holds
// row block w / F and feature block w % F, where F = world.size() / rows.size().
struct TrainingMesh {
  Communicator& world;       // Every rank; in GPU memory when training on a GPU.
  Communicator& rows;        // The ranks with this rank's features, in row-block order; likewise.
  Communicator& host_world;  // Every rank, in host memory. On CPUs it may be `world` itself.
};

struct MetricValue {
  std::string name;  // Such as "auc"; "valid_2.auc" for the second validation set.
  double value = 0;
};

struct RoundReport {
  int round = 0;                     // The number of rounds finished.
  std::vector<MetricValue> metrics;  // Empty on rounds that are not evaluated.
};

// Called on every rank after each round. An error ends training with that error.
using RoundCallback = std::function<absl::Status(const RoundReport&)>;

struct TrainResult {
  Model model;  // Has fewer trees than asked for if no split was left to make.
  std::vector<MetricValue> metrics;
};

// Called by every rank of the mesh; all get the same result, which depends on neither the mesh, the
// threads nor the device. Trains on `gpu`, or if that is null in the caller's oneTBB arena.
absl::StatusOr<TrainResult> Train(const Dataset& data, const TrainParams& params,
                                  const TrainingMesh& mesh, Gpu* gpu,
                                  const RoundCallback& on_round);

}  // namespace muster
