// `run`.
#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include <CLI/CLI.hpp>

#include "client/cli/options.h"
#include "client/run/run_command.h"

namespace muster {

// What to write instead of `word`, the first that `run` did not expect.
inline std::string HintForRun(const std::string& word) {
  if (!word.starts_with('-')) return "put -- before the command: muster run -- " + word + " ...";
  const std::map<std::string, std::string> for_torchruns = {
      {"--nproc-per-node", "use --per-node"},
      {"--nnodes", "use --nodes"},
      {"--rdzv-endpoint", "use --coordinator"},
      {"--rdzv-id", "use --world"},
      {"--local-addr", "use --bind"},
      {"--max-restarts", "use --max-restarts"},
      {"--master-addr", "use --coordinator"},
      {"--master-port", "use --coordinator"},
      {"--node-rank", "leave it out, as nodes are ranked by --host"},
      {"--rdzv-backend", "leave it out"},
      {"--standalone", "leave it out"}};
  const std::string typed = word.substr(0, word.find('='));
  std::string name = typed;
  std::ranges::replace(name, '_', '-');
  const auto found = for_torchruns.find(name);
  return found == for_torchruns.end() ? "the command and its own options come after --"
                                      : typed + " is torchrun's: " + found->second;
}

// `command` has the words after `--`.
inline void AddRun(CLI::App& muster, Action& action, std::vector<std::string> command) {
  auto [app, arguments] = AddCommand(
      muster, "run", "Start a command once per GPU on each node, as torchrun does", RunRun, action);
  app.footer("The command comes last: muster run --world NAME --nodes 2 -- python train.py");
  arguments.command = std::move(command);
  AddOptional(app, "--world", arguments.world,
              "The same on all nodes of one run; a single node needs none")
      ->type_name("NAME")
      ->envname("MUSTER_WORLD");
  app.add_option("--nodes", arguments.nodes, "How many take part; any more wait as spares")
      ->type_name("N|MIN:MAX")
      ->capture_default_str()
      ->envname("MUSTER_NODES");
  app.add_option("--per-node", arguments.per_node, "Processes here; default: one per GPU, or 1")
      ->check(CLI::Range(1, kMaxProcessesPerNode))
      ->envname("MUSTER_PER_NODE");
  app.add_option("--max-restarts", arguments.max_restarts,
                 "After failures of the command; a lost or new node does not count")
      ->capture_default_str()
      ->envname("MUSTER_MAX_RESTARTS");
  const auto add_seconds = [&app = app](const char* name, double& value, const char* description) {
    app.add_option(name, value, description)->type_name("SECONDS")->capture_default_str();
  };
  add_seconds("--timeout", arguments.timeout, "To wait for enough nodes, or for the coordinator");
  add_seconds("--stop-grace", arguments.stop_grace, "From a signal that is passed on to SIGKILL");
  add_seconds("--restart-grace", arguments.restart_grace, "From SIGTERM to SIGKILL in a restart");
  AddList(app, "--preload", arguments.preload,
          "Python modules to import ahead of each start, such as torch._dynamo");
  app.add_flag("--no-prefix", arguments.no_prefix,
               "Let the processes write straight to the output");
  AddLocationOptions(app, arguments.location);
  AddCoordinatorOption(app, arguments.coordinator,
                       "Default: one of its own for a single node, else 127.0.0.1:7420");
}

}  // namespace muster
