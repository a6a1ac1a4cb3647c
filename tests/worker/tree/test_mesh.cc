#include "tests/worker/tree/test_mesh.h"

#include <absl/strings/str_format.h>

#include "worker/tree/model/model_text.h"

namespace muster {
namespace {

absl::Status GoOn(const RoundReport& /*report*/) { return absl::OkStatus(); }

}  // namespace

std::vector<int> RanksOfFeatureBlock(int block, int feature_blocks, int size) {
  std::vector<int> ranks;
  for (int rank = block; rank < size; rank += feature_blocks) ranks.push_back(rank);
  return ranks;
}

TestMesh::TestMesh(const TestRank& self, int feature_blocks, const CommunicatorOptions& options)
    : host_world_(self.Open(self.all_ranks())),
      world_(self.Open(self.all_ranks(), options)),
      rows_(
          self.Open(RanksOfFeatureBlock(self.rank() % feature_blocks, feature_blocks, self.size()),
                    options)) {}

TrainResult TestMesh::Train(const Problem& problem, Gpu* gpu,
                            const std::vector<Tree>& replayed) const {
  const Dataset data{problem.data.schema,
                     problem.data.features,
                     CutShard(problem.data.train, rows_->rank(), rows_->size()),
                     {CutShard(problem.data.valid[0], world_->rank(), world_->size())},
                     problem.data.has_initial_scores};
  return muster::Train(data, problem.params, {*world_, *rows_, *host_world_}, gpu, GoOn,
                       {.trees = replayed})
      .value();
}

absl::StatusOr<TrainResult> TrainAlone(const Problem& problem, Gpu* gpu) {
  const std::unique_ptr<Communicator> alone = MakeSoloCommunicator();
  return Train(problem.data, problem.params, {*alone, *alone, *alone}, gpu, GoOn);
}

std::string Describe(const TrainResult& result) {
  std::string text = FormatModel(result.model);
  for (const MetricValue& metric : result.metrics) {
    text += absl::StrFormat("%s=%a\n", metric.name, metric.value);
  }
  return text;
}

}  // namespace muster
