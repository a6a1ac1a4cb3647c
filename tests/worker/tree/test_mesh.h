// Training a whole Problem as one rank of a mesh.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "tests/support/ranks.h"
#include "tests/worker/tree/random_problem.h"
#include "worker/tree/train.h"

namespace muster {

// The ranks that share a feature block.
std::vector<int> RanksOfFeatureBlock(int block, int feature_blocks, int size);

class TestMesh {
 public:
  // Every rank calls it. `options` are for the communicators that the device uses.
  TestMesh(const TestRank& self, int feature_blocks, const CommunicatorOptions& options);

  // Trains on this rank's share of the rows.
  TrainResult Train(const Problem& problem, Gpu* gpu, const std::vector<Tree>& replayed = {}) const;

 private:
  std::unique_ptr<Communicator> host_world_;
  std::unique_ptr<Communicator> world_;
  std::unique_ptr<Communicator> rows_;
};

absl::StatusOr<TrainResult> TrainAlone(const Problem& problem, Gpu* gpu);

// The model and metrics, as text that shows every bit.
std::string Describe(const TrainResult& result);

}  // namespace muster
