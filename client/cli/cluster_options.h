// `status`, `health` and `job`.
#pragma once

#include <CLI/CLI.hpp>

#include "client/cli/options.h"
#include "client/commands/cluster_commands.h"

namespace muster {

inline void AddClientCommands(CLI::App& muster, Action& action) {
  const auto add = ClientCommandAdder(action);
  const Command status =
      add(muster, "status", "Show a cluster's workers, worlds and jobs", RunStatus);
  const Command health =
      add(muster, "health", "Succeed if the coordinator is serving; needs no token", RunHealth);
  health.app.get_option("--token-file")->group("");  // Hidden, but harmless among shared options.
  CLI::App& job = *muster.add_subcommand("job", "Manage a cluster's jobs")->require_subcommand(1);
  const Command list = add(job, "list", "List the jobs", RunJobList);
  const Command watch = add(job, "watch", "Follow a job to its end", RunJobWatch);
  const Command cancel = add(job, "cancel", "Stop a job", RunJobCancel);
  const Command fetch = add(job, "fetch", "Save a finished job's model", RunJobFetch);

  for (const auto& [app, arguments] : {watch, cancel, fetch}) {
    app.add_option("ID", arguments.job, "The job")->required();
  }
  for (const auto& [app, arguments] : {status, list, watch}) {
    app.add_flag("--json", arguments.json, "Print JSON");
  }
  fetch.app.add_option("-o,--output", fetch.arguments.output, "Where to write the model")
      ->type_name("FILE")
      ->required();
}

}  // namespace muster
