// `train`.
#pragma once

#include <CLI/CLI.hpp>

#include "client/cli/options.h"
#include "client/commands/train_command.h"
#include "proto/limits.h"

namespace muster {

inline void AddTrain(CLI::App& muster, Action& action) {
  auto [app, arguments] = AddCommand(muster, "train", "Train a model", RunTrain, action);
  app.add_option("DATA", arguments.data, "CSV, TSV, LibSVM or Parquet files or folders: one table");
  app.add_option("--label", arguments.label, "The column to predict: a name, or a position from 0")
      ->type_name("COLUMN");
  app.add_option("--objective", arguments.objective,
                 "Such as regression, binary, multiclass or lambdarank")
      ->type_name("NAME");
  app.add_option("-o,--output", arguments.output, "The model to write")->type_name("FILE");
  app.add_option("--config", arguments.config, "A LightGBM train.conf; options override it")
      ->type_name("FILE");
  app.add_option("--input-model", arguments.input_model, "A model to add trees to")
      ->type_name("FILE");
  AddRepeated(app, "--valid", arguments.valid, "Files or folders, each a validation set")
      ->delimiter(',');
  AddRepeated(app, "--ignore", arguments.ignore, "Columns that are not features")->delimiter(',');
  app.add_option("--weight", arguments.weight, "The column of row weights")->type_name("COLUMN");
  AddRepeated(app, "-p,--param", arguments.params, "A parameter, by LightGBM's name")
      ->type_name("NAME=VALUE");
  AddRepeated(app, "--categorical", arguments.categorical, "Columns of numbers that are categories")
      ->delimiter(',');
  app.add_option("--query", arguments.query, "For ranking: the column of query ids")
      ->type_name("COLUMN");

  AddCoordinatorOption(app, arguments.coordinator,
                       "Submit the job there, instead of running it here");
  app.add_option("--workers", arguments.workers,
                 "Default: all of a cluster's; here, one per GPU or one on the CPUs")
      ->check(CLI::Range(1, kMaxWorldSize));
  app.add_option("--min-workers", arguments.min_workers, "The fewest to go on with after a loss")
      ->check(CLI::Range(1, kMaxWorldSize))
      ->capture_default_str();
  app.add_option("--id", arguments.id, "A name for the job, so that a second submission finds it")
      ->type_name("NAME");
  app.add_option("--state", arguments.state, "A folder from which the same command resumes here")
      ->type_name("DIR");
  AddOptional(app, "--mesh", arguments.mesh,
              "Row blocks x feature blocks; default: chosen to suit the data")
      ->type_name("RxF");
  AddThreadsOption(app, arguments.threads, "Threads for each worker; default: a share of the cores")
      ->envname("MUSTER_THREADS");
  AddDeviceOption(app, arguments.device)->envname("MUSTER_DEVICE");
  AddNcclOption(app, arguments.nccl_library);
  app.add_flag("--json", arguments.json, "Print the result as one JSON object");
}

}  // namespace muster
