// The boosting loop.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include <absl/status/statusor.h>

#include "worker/data/dataset.h"
#include "worker/tree/eval/validation.h"
#include "worker/tree/mesh.h"
#include "worker/tree/model/model.h"
#include "worker/tree/params.h"

namespace muster {

class Gpu;

struct RoundReport {
  int round = 0;                     // The number of rounds finished.
  std::vector<MetricValue> metrics;  // Empty on rounds that are not evaluated.
  std::span<const Tree> trees;       // The round's, one for each output. Empty if it was replayed.
};

// Called on every rank after each round. An error ends training with that error.
using RoundCallback = std::function<absl::Status(const RoundReport&)>;

struct TrainStart {
  // A model to add to. The data set's initial scores are its scores.
  const Model* base = nullptr;
  // The trees that an interrupted run of the same job reported, in whole rounds. They are replayed,
  // and the result is that of a run that was never interrupted.
  std::vector<Tree> trees;
};

struct TrainResult {
  Model model;
  // Rounds added to the model: fewer than asked for if no split was left to make, or if early
  // stopping found that an earlier round was the best.
  int rounds = 0;
  std::vector<MetricValue> metrics;
  int64_t growth_rounds = 0;  // In the trees that were grown. Unlike the rest, it varies by mesh.
};

// Called by every rank of the mesh; all get the same result, which depends on neither the mesh, the
// threads nor the device. Trains on `gpu`, or if that is null in the caller's oneTBB arena.
absl::StatusOr<TrainResult> Train(const Dataset& data, const TrainParams& given,
                                  const TrainingMesh& mesh, Gpu* gpu, const RoundCallback& on_round,
                                  TrainStart start = {});

// An estimate of the host memory that Train needs on this rank, besides the data set.
int64_t HostBytesToTrain(const ShardSize& size, const TrainParams& params, const TrainingMesh& mesh,
                         bool on_gpu);

}  // namespace muster
