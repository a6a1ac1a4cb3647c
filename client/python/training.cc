#include "client/python/training.h"

#include <functional>
#include <list>
#include <memory>
#include <utility>

#include <absl/strings/str_join.h>

#include "client/python/threads.h"
#include "common/status.h"
#include "proto/errors.h"
#include "worker/comm/open.h"
#include "worker/daemon/job/load_options.h"
#include "worker/daemon/job/model_file.h"
#include "worker/daemon/job/placement.h"
#include "worker/data/ranks/peers.h"
#include "worker/tree/cuda/open_gpu.h"
#include "worker/tree/model/model_text.h"

namespace muster::python {
namespace {

// Null for the CPUs, which are the default: CUDA is slow to start, and does not survive a fork.
absl::StatusOr<std::shared_ptr<Gpu>> OpenDevice(std::optional<DeviceChoice> choice,
                                                const std::optional<Ranks>& ranks) {
  if (!choice || choice->kind == DeviceChoice::Kind::kCpu) return nullptr;
  MUSTER_ASSIGN_OR_RETURN(const std::vector<int> gpus, SelectGpus(*choice, CountGpus()));
  if (gpus.empty()) return nullptr;
  const int index = ranks ? ranks->world->cuda_device() : gpus[0];
  if (choice->index.value_or(index) != index) {
    return InvalidArgument("device is cuda:%d, but this rank's GPU is %d", *choice->index, index);
  }
  return OpenGpu(index);
}

// Ranks that differed in these would make different calls, or grow different trees.
absl::Status CheckSameJob(const Training& training, const Settings& settings, bool on_gpu,
                          const Peers& peers) {
  const DataSource& source = training.source;
  const size_t base = training.base ? std::hash<std::string>()(FormatModel(*training.base)) : 0;
  const std::vector<std::string> mine = {
      "the parameters " + absl::StrJoin(settings.values, " ", absl::PairFormatter("=")),
      on_gpu ? "a GPU" : "CPUs",
      absl::StrFormat("%d tables and %d validation paths", source.tables.size(),
                      source.valid.size()),
      absl::StrFormat("label=%s weight=%s query=%s ignore=%s categorical=%s", source.label,
                      source.weight, source.query, absl::StrJoin(source.ignore, ","),
                      absl::StrJoin(source.categorical, ",")),
      training.base ? absl::StrFormat("an initial model that hashes to %x", base)
                    : "no initial model"};
  return peers.CheckSame(mine);
}

// A name stands for one list of ranks, and a program may train on many meshes in one world.
std::string NameRows(const std::vector<int>& ranks) {
  return absl::StrFormat("train-rows.%016x", std::hash<std::string>()(absl::StrJoin(ranks, ",")));
}

class Trainer {
 public:
  explicit Trainer(const Training& training) : training_(training) {}

  absl::StatusOr<Trained> Run() {
    const int sharers = training_.ranks ? training_.ranks->world->local_size() : 1;
    const bool is_alone = !training_.ranks || training_.ranks->group.size() == 1;
    MUSTER_RETURN_IF_ERROR(is_alone ? Prepare() : PrepareTogether());
    MUSTER_RETURN_IF_ERROR(RunOnThreads(settings_.threads, sharers,
                                        [&] { return is_alone ? TrainAlone() : TrainTogether(); }));
    return std::move(trained_);
  }

 private:
  using ChooseBlock = decltype(LoadOptions::choose_block);

  static absl::Status Interruption() { return absl::CancelledError("training was interrupted"); }
  absl::Status status() const {
    return training_.stop.stop_requested() ? Interruption() : absl::OkStatus();
  }

  // Involves no other rank.
  absl::Status Prepare() {
    MUSTER_ASSIGN_OR_RETURN(settings_, ParseSettings(training_.params));
    if (training_.base) MUSTER_RETURN_IF_ERROR(CheckCanContinue(*training_.base));
    MUSTER_ASSIGN_OR_RETURN(gpu_, OpenDevice(settings_.device, training_.ranks));
    return absl::OkStatus();
  }

  absl::Status PrepareTogether() {
    MUSTER_ASSIGN_OR_RETURN(Communicator* const host,
                            training_.ranks->group.GetCommunicator(Memory::kHost));
    AbortOnStop(*host);
    const Peers peers(*host);
    MUSTER_RETURN_IF_ERROR(peers.FirstError(Prepare()));
    return CheckSameJob(training_, settings_, gpu_ != nullptr, peers);
  }

  absl::Status TrainAlone() {
    const std::unique_ptr<Communicator> alone = MakeSoloCommunicator();
    return LoadAndTrain({.world = *alone, .rows = *alone, .host_world = *alone}, nullptr);
  }

  absl::Status TrainTogether() {
    Placement placement(*training_.ranks->world, training_.ranks->group, gpu_ != nullptr, NameRows);
    MUSTER_RETURN_IF_ERROR(placement.Start(/*feature_blocks=*/0));
    const TrainingMesh& mesh = placement.mesh();
    AbortOnStop(mesh.world);
    const auto choose = [&](const ShardSize& table, int features) {
      absl::StatusOr<RowBlock> block = placement.Choose(settings_.params, table, features);
      AbortOnStop(mesh.rows);
      return block;
    };
    absl::Status end = LoadAndTrain(mesh, placement.is_chosen() ? choose : ChooseBlock());
    if (end.ok() && placement.is_chosen())
      trained_.notes.push_back("chose " + placement.description());
    if (BlamesPeer(end)) {
      // No epoch ends, so nothing else would reach the ranks that wait for this one in the other.
      mesh.world.Abort(end);
      mesh.rows.Abort(end);
    }
    return end;
  }

  absl::Status LoadAndTrain(const TrainingMesh& mesh, ChooseBlock choose_block) {
    LoadOptions load = LoadOptionsFor(settings_.params, mesh, gpu_ != nullptr, training_.base);
    load.choose_block = std::move(choose_block);
    load.interrupted = [&] { return status(); };
    MUSTER_ASSIGN_OR_RETURN(const Dataset data,
                            LoadDataset(training_.source, load, mesh.host_world));
    trained_.notes = data.notes;
    MUSTER_ASSIGN_OR_RETURN(trained_.result, Train(data, settings_.params, mesh, gpu_.get(),
                                                   training_.on_round, {.base = training_.base}));
    return absl::OkStatus();
  }

  void AbortOnStop(Communicator& communicator) {
    aborts_.emplace_back(training_.stop, [&communicator] { communicator.Abort(Interruption()); });
  }

  const Training& training_;
  Settings settings_;
  std::shared_ptr<Gpu> gpu_;
  std::list<std::stop_callback<std::function<void()>>> aborts_;
  Trained trained_;
};

}  // namespace

absl::StatusOr<Trained> TrainHere(const Training& training) { return Trainer(training).Run(); }

}  // namespace muster::python
