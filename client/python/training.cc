#include "client/python/training.h"

#include <algorithm>
#include <memory>
#include <utility>

#include <absl/strings/str_join.h>

#include "client/python/threads.h"
#include "common/status.h"
#include "worker/comm/open.h"
#include "worker/daemon/load_options.h"
#include "worker/daemon/model_file.h"
#include "worker/data/peers.h"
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
  const int index = ranks ? ranks->cuda_device : gpus[0];
  if (choice->index.value_or(index) != index) {
    return InvalidArgument("device is cuda:%d, but this rank's GPU is %d", *choice->index, index);
  }
  return OpenGpu(index);
}

// Ranks that differed in these would make different calls, or grow different trees.
absl::Status CheckSameJob(const Training& training, const Settings& settings, bool on_gpu,
                          const Peers& peers) {
  if (peers.size() == 1) return absl::OkStatus();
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

class Trainer {
 public:
  explicit Trainer(const Training& training) : training_(training) {}

  absl::StatusOr<Trained> Run() {
    MUSTER_ASSIGN_OR_RETURN(Communicator* const host, Open(Memory::kHost));
    const std::stop_callback abort_host(training_.stop, [&] { host->Abort(Interruption()); });
    const Peers peers(*host);
    MUSTER_RETURN_IF_ERROR(peers.FirstError(Prepare()));
    MUSTER_RETURN_IF_ERROR(CheckSameJob(training_, settings_, gpu_ != nullptr, peers));
    MUSTER_ASSIGN_OR_RETURN(Communicator* const all,
                            gpu_ && host->size() > 1 ? Open(Memory::kCuda) : host);
    const std::stop_callback abort_all(training_.stop, [&] { all->Abort(Interruption()); });
    Trained trained;
    const int sharers = training_.ranks ? training_.ranks->local_size : 1;
    MUSTER_RETURN_IF_ERROR(RunOnThreads(settings_.threads, sharers, [&] {
      return LoadAndTrain({.world = *all, .rows = *all, .host_world = *host}, trained);
    }));
    return trained;
  }

 private:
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

  absl::StatusOr<Communicator*> Open(Memory memory) {
    return training_.ranks ? training_.ranks->group.GetCommunicator(memory) : alone_.get();
  }

  absl::Status LoadAndTrain(const TrainingMesh& mesh, Trained& trained) const {
    LoadOptions load = LoadOptionsFor(settings_.params, mesh, gpu_ != nullptr, training_.base);
    load.interrupted = [&] { return status(); };
    MUSTER_ASSIGN_OR_RETURN(const Dataset data,
                            LoadDataset(training_.source, load, mesh.host_world));
    trained.notes = data.notes;
    MUSTER_ASSIGN_OR_RETURN(trained.result, Train(data, settings_.params, mesh, gpu_.get(),
                                                  training_.on_round, {.base = training_.base}));
    return absl::OkStatus();
  }

  const Training& training_;
  Settings settings_;
  std::shared_ptr<Gpu> gpu_;
  const std::unique_ptr<Communicator> alone_ = MakeSoloCommunicator();
};

}  // namespace

absl::StatusOr<Trained> TrainHere(const Training& training) { return Trainer(training).Run(); }

}  // namespace muster::python
