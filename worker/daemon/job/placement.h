#pragma once

#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <absl/status/statusor.h>

#include "worker/data/load.h"
#include "worker/member/world.h"
#include "worker/tree/mesh.h"
#include "worker/tree/params.h"

namespace muster {

// Forms a job's mesh for one epoch. Every rank makes the same calls.
class Placement {
 public:
  // Names a group along the row axis, given its world ranks.
  using GroupNamer = std::function<std::string(const std::vector<int>&)>;

  // For all of a world that trains only this job.
  Placement(World& world, bool on_gpus);
  // For some ranks of a world that has other groups too.
  Placement(World& world, Group ranks, bool on_gpus, GroupNamer name_rows)
      : world_(world),
        ranks_(std::move(ranks)),
        on_gpus_(on_gpus),
        name_rows_(std::move(name_rows)) {}

  // `feature_blocks` is as in the job's spec. If that leaves the choice to the workers, the mesh
  // has a row block for each until Choose is called.
  absl::Status Start(int feature_blocks);
  bool is_chosen() const { return is_chosen_; }
  absl::StatusOr<RowBlock> Choose(const TrainParams& params, const ShardSize& table, int features);

  // The reference stays valid, and follows the choice.
  const TrainingMesh& mesh() const { return *mesh_; }
  const std::string& description() const { return description_; }

 private:
  absl::Status Form(int feature_blocks);
  absl::StatusOr<Group> GroupAlongRows(const DeviceMatrix& matrix);

  World& world_;
  Group ranks_;
  bool on_gpus_;
  GroupNamer name_rows_;
  bool is_chosen_ = false;
  std::optional<TrainingMesh> mesh_;
  std::string description_;
};

}  // namespace muster
