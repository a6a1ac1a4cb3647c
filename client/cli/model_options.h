// `predict` and `importance`.
#pragma once

#include <csignal>

#include <CLI/CLI.hpp>

#include "client/cli/options.h"
#include "client/commands/importance_command.h"
#include "client/commands/predict_command.h"

namespace muster {

// For the commands that read a model: a fault in a file is a failed run, not a wrong call.
template <typename Arguments, absl::Status (*kRun)(const Arguments&)>
absl::Status RunOnFiles(const Arguments& arguments) {
  std::signal(SIGPIPE, SIG_DFL);  // Ends quietly under `| head`.
  const absl::Status status = kRun(arguments);
  return status.ok() ? status : absl::AbortedError(status.message());
}

inline void AddPredict(CLI::App& muster, Action& action) {
  auto [app, arguments] = AddCommand(muster, "predict", "Write a model's predictions as CSV",
                                     RunOnFiles<PredictArguments, RunPredict>, action);
  app.add_option("MODEL", arguments.model, "A model file")->required();
  app.add_option("DATA", arguments.data, "Files or folders, with or without the label")->required();
  app.add_option("-o,--output", arguments.output, "Default: standard output")->type_name("FILE");
  AddThreadsOption(app, arguments.threads, "Default: one per core");
  app.add_flag("--contributions", arguments.contributions, "Write SHAP contributions instead")
      ->excludes(app.add_flag("--raw", arguments.raw, "Write raw scores instead"));
}

inline void AddImportance(CLI::App& muster, Action& action) {
  auto [app, arguments] = AddCommand(muster, "importance", "List a model's features by their gain",
                                     RunOnFiles<ImportanceArguments, RunImportance>, action);
  app.add_option("MODEL", arguments.model, "A model file")->required();
  app.add_flag("--json", arguments.json, "Print JSON");
}

}  // namespace muster
