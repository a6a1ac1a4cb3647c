#include "worker/daemon/job_runner.h"

#include <algorithm>
#include <new>
#include <optional>
#include <utility>

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/info.h>
#include <oneapi/tbb/task_arena.h>

#include "common/clock.h"
#include "common/status.h"
#include "proto/convert.h"
#include "worker/daemon/job_mesh.h"
#include "worker/daemon/model_file.h"
#include "worker/data/load.h"
#include "worker/tree/model/model_text.h"
#include "worker/tree/params.h"
#include "worker/tree/train.h"

namespace muster {
namespace {

int ChooseThreads(int asked_by_job, int worker_limit, int workers_on_host) {
  if (worker_limit > 0)
    return asked_by_job > 0 ? std::min(asked_by_job, worker_limit) : worker_limit;
  if (asked_by_job > 0) return asked_by_job;
  return std::max(tbb::info::default_concurrency() / workers_on_host, 1);
}

DataSource SourceOf(const v1::JobSpec& spec) {
  return {.train = {spec.data().begin(), spec.data().end()},
          .valid = {spec.valid().begin(), spec.valid().end()},
          .label = spec.label(),
          .weight = spec.weight(),
          .ignore = {spec.ignore().begin(), spec.ignore().end()},
          .categorical = {spec.categorical().begin(), spec.categorical().end()},
          .query = spec.query()};
}

void SetMetrics(const std::vector<MetricValue>& metrics, v1::Progress& progress) {
  progress.clear_metrics();
  for (const MetricValue& value : metrics) {
    v1::Metric& metric = *progress.add_metrics();
    metric.set_name(value.name);
    metric.set_value(value.value);
  }
}

absl::StatusOr<Communicator*> Open(const Group& group, Memory memory) {
  absl::StatusOr<Communicator*> opened = group.GetCommunicator(memory);
  // A wrong address or a missing NCCL is this worker's fault, and must not pass for the job's.
  if (IsInputError(opened.status()))
    return absl::FailedPreconditionError(opened.status().message());
  return opened;
}

absl::StatusOr<TrainingMesh> OpenMesh(const DeviceMatrix& matrix, World& world, Memory memory) {
  MUSTER_ASSIGN_OR_RETURN(std::vector<int> ranks, matrix.GroupAlong(world.rank(), kRowAxis));
  // The first rank of such a group is also the number of its feature block.
  const std::string name = absl::StrFormat("rows.%d", ranks.front());
  MUSTER_ASSIGN_OR_RETURN(const Group along_rows, world.CreateGroup(name, std::move(ranks)));
  MUSTER_ASSIGN_OR_RETURN(Communicator* const host, Open(world.everyone(), Memory::kHost));
  MUSTER_ASSIGN_OR_RETURN(Communicator* const all, Open(world.everyone(), memory));
  MUSTER_ASSIGN_OR_RETURN(Communicator* const rows, Open(along_rows, memory));
  return TrainingMesh{.world = *all, .rows = *rows, .host_world = *host};
}

absl::Status LoadAndTrain(const v1::JobSpec& spec, const DataRoots& roots, World& world,
                          JobReporter& reporter, Gpu* gpu) {
  const Instant start = Now();
  MUSTER_ASSIGN_OR_RETURN(const TrainParams params,
                          ParseTrainParams({spec.params().begin(), spec.params().end()}));
  MUSTER_ASSIGN_OR_RETURN(const DeviceMatrix matrix, JobMesh(world.size(), spec.feature_blocks()));
  MUSTER_ASSIGN_OR_RETURN(const TrainingMesh mesh,
                          OpenMesh(matrix, world, gpu != nullptr ? Memory::kCuda : Memory::kHost));

  std::optional<Model> base;
  if (!spec.input_model().empty()) {
    MUSTER_ASSIGN_OR_RETURN(base, ReadBaseModel(spec.input_model(), roots));
  }
  LoadOptions load = {.label_kind = params.label_kind(),
                      .num_class = params.num_class,
                      .binning = params.binning,
                      .row_blocks = mesh.rows.size(),
                      .row_block = mesh.rows.rank(),
                      .roots = &roots,
                      .interrupted = [&] { return world.status(); }};
  if (base) load.base = AsBase(*base);
  load.training_bytes = [&](const ShardSize& size) {
    return HostBytesToTrain(size, params, mesh, gpu != nullptr);
  };
  MUSTER_ASSIGN_OR_RETURN(Dataset data, LoadDataset(SourceOf(spec), load, mesh.host_world));
  const Instant loaded = Now();

  const bool reports = world.rank() == 0;
  v1::Progress progress;
  progress.set_rows(data.train.table_rows);
  progress.set_features(static_cast<int>(data.features.size()));
  progress.mutable_notes()->Add(data.notes.begin(), data.notes.end());
  progress.set_total_rounds(params.num_iterations);
  progress.set_load_seconds(ToSeconds(loaded - start));
  if (reports) reporter.PostProgress(progress);
  const auto on_round = [&](const RoundReport& report) {
    progress.set_round(report.round);
    progress.set_train_seconds(ToSeconds(Now() - loaded));
    if (!report.metrics.empty()) SetMetrics(report.metrics, progress);
    if (reports) reporter.PostProgress(progress);
    return world.status();
  };
  MUSTER_ASSIGN_OR_RETURN(const TrainResult result, Train(data, params, mesh, gpu, on_round,
                                                          {.base = base ? &*base : nullptr}));
  if (!reports) return absl::OkStatus();

  progress.set_train_seconds(ToSeconds(Now() - loaded));
  progress.set_round(result.rounds);
  SetMetrics(result.metrics, progress);
  data = {};  // Makes room for the model's text.
  return reporter.SendResult(progress, FormatModel(result.model));
}

}  // namespace

absl::Status RunJob(const v1::JobSpec& spec, const DataRoots& roots, World& world,
                    JobReporter& reporter, Gpu* gpu, int max_threads) {
  const int threads = ChooseThreads(spec.threads(), max_threads, world.local_size());
  // An arena alone gets no more threads than there are cores.
  const tbb::global_control limit(tbb::global_control::max_allowed_parallelism, threads);
  try {
    // A new arena has room for its caller, so the job stays on the thread that owns the GPU.
    return tbb::task_arena(threads).execute(
        [&] { return LoadAndTrain(spec, roots, world, reporter, gpu); });
  } catch (const std::bad_alloc&) {
    return absl::ResourceExhaustedError("out of memory");
  }
}

}  // namespace muster
