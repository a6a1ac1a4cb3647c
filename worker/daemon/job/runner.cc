#include "worker/daemon/job/runner.h"

#include <algorithm>
#include <functional>
#include <iterator>
#include <new>
#include <optional>
#include <utility>

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/task_arena.h>

#include "common/clock.h"
#include "common/container_limits.h"
#include "common/log.h"
#include "common/status.h"
#include "worker/daemon/job/inputs.h"
#include "worker/daemon/job/load_options.h"
#include "worker/daemon/job/model_file.h"
#include "worker/daemon/job/placement.h"
#include "worker/daemon/job/worker_fault.h"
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
  return std::max(UsableCores() / workers_on_host, 1);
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

// Files that have given trees are sound, so a worker that cannot find or read them is at fault.
template <typename T>
absl::StatusOr<T> BlameWorkerOnResume(const JobReporter& reporter, absl::StatusOr<T> read) {
  if (read.ok() || reporter.start().stored_rounds() == 0) return read;
  return AsWorkerFault(read.status());
}

// For rank 0, before and after loading.
absl::Status CheckInputs(const v1::JobSpec& spec, const DataRoots& roots, JobReporter& reporter) {
  MUSTER_ASSIGN_OR_RETURN(const JobInputs inputs,
                          BlameWorkerOnResume(reporter, JobInputs::Find(spec, roots)));
  MUSTER_ASSIGN_OR_RETURN(const v1::Inputs first, reporter.SettleInputs(inputs.summary()));
  return inputs.CheckSameAs(first);
}

// Rank 0 alone fetches them, so that the coordinator's work does not grow with the job's size.
absl::StatusOr<std::vector<Tree>> ShareStoredTrees(const World& world, JobReporter& reporter,
                                                   int features) {
  std::vector<Tree> trees;
  if (reporter.start().stored_rounds() == 0) return trees;
  std::vector<std::string> texts;
  if (world.rank() == 0) {
    MUSTER_ASSIGN_OR_RETURN(texts, reporter.FetchTrees());
  }
  MUSTER_RETURN_IF_ERROR(world.everyone().BroadcastStrings(texts, 0));
  for (const std::string& text : texts) {
    MUSTER_ASSIGN_OR_RETURN(std::vector<Tree> some, ParseTrees(text, features));
    std::ranges::move(some, std::back_inserter(trees));
  }
  return trees;
}

absl::Status LoadAndTrain(const v1::JobSpec& spec, const DataRoots& roots, World& world,
                          JobReporter& reporter, Gpu* gpu) {
  const Instant start = Now();
  MUSTER_ASSIGN_OR_RETURN(const TrainParams params,
                          ParseTrainParams({spec.params().begin(), spec.params().end()}));
  Placement placement(world, /*on_gpus=*/gpu != nullptr);
  MUSTER_RETURN_IF_ERROR(placement.Start(spec.feature_blocks()));
  const TrainingMesh& mesh = placement.mesh();

  Log("%s: loading", world.name());
  if (world.rank() == 0) MUSTER_RETURN_IF_ERROR(CheckInputs(spec, roots, reporter));
  std::optional<Model> base;
  if (!spec.input_model().empty()) {
    MUSTER_ASSIGN_OR_RETURN(
        base, BlameWorkerOnResume(reporter, ReadBaseModel(spec.input_model(), roots)));
  }
  LoadOptions load = LoadOptionsFor(params, mesh, gpu != nullptr, base ? &*base : nullptr);
  load.roots = &roots;
  load.interrupted = [&] { return world.status(); };
  if (placement.is_chosen()) {
    load.choose_block = std::bind_front(&Placement::Choose, &placement, std::cref(params));
  }
  MUSTER_ASSIGN_OR_RETURN(
      Dataset data,
      BlameWorkerOnResume(reporter, LoadDataset(SourceOf(spec), load, mesh.host_world)));
  if (world.rank() == 0) MUSTER_RETURN_IF_ERROR(CheckInputs(spec, roots, reporter));
  const Instant loaded = Now();

  v1::Progress progress = reporter.start().progress();
  const double earlier_seconds = progress.train_seconds();
  progress.set_rows(data.train.table_rows);
  progress.set_features(static_cast<int>(data.features.size()));
  progress.mutable_notes()->Assign(data.notes.begin(), data.notes.end());
  if (placement.is_chosen()) progress.add_notes("chose " + placement.description());
  progress.set_mesh(absl::StrFormat("%dx%d", mesh.place().row_blocks, mesh.place().feature_blocks));
  progress.set_total_rounds(params.num_iterations);
  progress.set_load_seconds(ToSeconds(loaded - start));
  reporter.RecordLoad(progress);
  TrainStart resume = {.base = base ? &*base : nullptr};
  MUSTER_ASSIGN_OR_RETURN(resume.trees, ShareStoredTrees(world, reporter, progress.features()));

  Log("%s: training from round %d", world.name(), reporter.start().stored_rounds());
  const auto on_round = [&](const RoundReport& report) {
    if (report.trees.empty()) return world.status();
    progress.set_round(report.round);
    progress.set_train_seconds(earlier_seconds + ToSeconds(Now() - loaded));
    if (!report.metrics.empty()) SetMetrics(report.metrics, progress);
    reporter.RecordRound(progress, !report.metrics.empty(), report.trees);
    return world.status();
  };
  MUSTER_ASSIGN_OR_RETURN(const TrainResult result,
                          Train(data, params, mesh, gpu, on_round, std::move(resume)));
  Log("%s: writing the model, after %d rounds of growth", world.name(), result.growth_rounds);
  if (world.rank() != 0) return absl::OkStatus();

  progress.set_train_seconds(earlier_seconds + ToSeconds(Now() - loaded));
  progress.set_round(result.rounds);
  SetMetrics(result.metrics, progress);
  data = {};  // Makes room for the model's text.
  return reporter.SendResult(progress, FormatModel(result.model));
}

}  // namespace

absl::Status RunJob(const v1::JobSpec& spec, const DataRoots& roots, World& world,
                    JobReporter& reporter, Gpu* gpu, int max_threads) {
  const int threads = ChooseThreads(spec.threads(), max_threads, world.local_size());
  Log("threads for this job: %d", threads);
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
