// `worker`, and the hidden command of its children.
#pragma once

#include <CLI/CLI.hpp>

#include "client/cli/options.h"
#include "client/commands/worker_command.h"
#include "client/workers/worker_process.h"

namespace muster {

inline void AddWorkerOptions(CLI::App& app, WorkerArguments& arguments) {
  AddCoordinatorOption(app, arguments.coordinator);
  AddDeviceOption(app, arguments.device)->envname("MUSTER_DEVICE");
  AddThreadsOption(app, arguments.threads, "Threads for each worker; default: a share of the cores")
      ->envname("MUSTER_THREADS");
  AddLocationOptions(app, arguments.location);
  AddNcclOption(app, arguments.nccl_library);
  AddLogFormatOption(app, arguments.log_format);
  AddRepeated(app, "--data-root", arguments.data_roots, "Jobs read only here; default: this folder")
      ->type_name("DIR")
      ->envname("MUSTER_DATA_ROOT")
      ->group("Security");
  AddRepeated(app, "--data-path", arguments.data_paths,
              "Allow just this input, as a local train does")
      ->type_name("PATH")
      ->group("Security");
}

inline void AddWorker(CLI::App& muster, Action& action) {
  auto [app, arguments] =
      AddCommand(muster, "worker", "Run this node's workers: one per GPU, or one on the CPUs",
                 RunWorker, action);
  AddWorkerOptions(app, arguments);
}

inline void AddWorkerProcess(CLI::App& muster, Action& action) {
  auto [app, arguments] = AddCommand(muster, kWorkerProcessCommand, "", RunWorkerProcess, action);
  app.group("");  // Hides it.
  AddWorkerOptions(app, arguments.worker);
  for (CLI::Option* option : app.get_options()) option->envname("");  // The supervisor read them.
  app.add_option("--incarnation", arguments.incarnation)->required();
  app.add_option("--supervisor", arguments.supervisor)->required();
  app.add_flag("--quiet", arguments.quiet);
}

}  // namespace muster
