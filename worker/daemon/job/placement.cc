#include "worker/daemon/job/placement.h"

#include <unistd.h>

#include <algorithm>
#include <utility>
#include <vector>

#include <oneapi/tbb/task_arena.h>

#include "common/container_limits.h"
#include "common/status.h"
#include "worker/comm/host_collectives.h"
#include "worker/daemon/job/mesh.h"
#include "worker/daemon/job/mesh_choice.h"
#include "worker/daemon/job/worker_fault.h"

namespace muster {
namespace {

absl::StatusOr<Communicator*> Open(const Group& group, Memory memory) {
  absl::StatusOr<Communicator*> opened = group.GetCommunicator(memory);
  MUSTER_RETURN_IF_ERROR(AsWorkerFault(opened.status()));
  return opened;
}

absl::StatusOr<TrainingMesh> OpenMesh(const Group& everyone, const Group& along_rows,
                                      Memory memory) {
  MUSTER_ASSIGN_OR_RETURN(Communicator* const host, Open(everyone, Memory::kHost));
  const auto open = [&](const Group& group) {
    return Open(group, group.size() > 1 ? memory : Memory::kHost);
  };
  MUSTER_ASSIGN_OR_RETURN(Communicator* const all, open(everyone));
  MUSTER_ASSIGN_OR_RETURN(Communicator* const rows, open(along_rows));
  return TrainingMesh{.world = *all, .rows = *rows, .host_world = *host};
}

// The same on every rank.
absl::StatusOr<Workers> SurveyWorkers(const World& world, Communicator& everyone) {
  const double host_bytes = 1.0 * sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  Workers weakest = {.count = everyone.size(),
                     .threads = tbb::this_task_arena::max_concurrency(),
                     .memory_bytes = std::min(host_bytes, MemoryLimitBytes()) / world.local_size(),
                     .on_one_host = world.local_size() == world.size()};
  MUSTER_ASSIGN_OR_RETURN(const std::vector<Workers> each, AllGatherValue(everyone, weakest));
  for (const Workers& worker : each) {
    weakest.threads = std::min(weakest.threads, worker.threads);
    weakest.memory_bytes = std::min(weakest.memory_bytes, worker.memory_bytes);
  }
  return weakest;
}

}  // namespace

// The first rank of such a group is also the number of its feature block.
Placement::Placement(World& world, bool on_gpus)
    : Placement(world, world.everyone(), on_gpus, [](const std::vector<int>& ranks) {
        return absl::StrFormat("rows.%d", ranks.front());
      }) {}

absl::Status Placement::Start(int feature_blocks) {
  is_chosen_ = ChoosesMesh(ranks_.size(), feature_blocks, on_gpus_);
  if (!is_chosen_) return Form(feature_blocks);
  MUSTER_ASSIGN_OR_RETURN(Communicator* const all, Open(ranks_, Memory::kHost));
  mesh_.emplace(TrainingMesh{.world = *all, .rows = *all, .host_world = *all});
  return absl::OkStatus();
}

absl::StatusOr<RowBlock> Placement::Choose(const TrainParams& params, const ShardSize& table,
                                           int features) {
  MUSTER_ASSIGN_OR_RETURN(const Workers workers, SurveyWorkers(world_, mesh().host_world));
  MUSTER_RETURN_IF_ERROR(Form(ChooseFeatureBlocks(table, features, params, workers)));
  return RowBlock{.index = mesh().rows.rank(), .count = mesh().rows.size()};
}

absl::Status Placement::Form(int feature_blocks) {
  MUSTER_ASSIGN_OR_RETURN(const DeviceMatrix matrix, JobMesh(ranks_.size(), feature_blocks));
  MUSTER_ASSIGN_OR_RETURN(const Group along_rows, GroupAlongRows(matrix));
  MUSTER_ASSIGN_OR_RETURN(const TrainingMesh opened,
                          OpenMesh(ranks_, along_rows, on_gpus_ ? Memory::kCuda : Memory::kHost));
  mesh_.emplace(opened);
  description_ = DescribeJobMesh(matrix);
  return absl::OkStatus();
}

absl::StatusOr<Group> Placement::GroupAlongRows(const DeviceMatrix& matrix) {
  MUSTER_ASSIGN_OR_RETURN(std::vector<int> members, matrix.GroupAlong(ranks_.rank(), kRowAxis));
  for (int& rank : members) rank = ranks_.ranks()[rank];
  return world_.CreateGroup(name_rows_(members), members);
}

}  // namespace muster
