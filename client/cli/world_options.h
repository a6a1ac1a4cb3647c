// `mesh`, `check`, `world` and `group`.
#pragma once

#include <CLI/CLI.hpp>

#include "client/cli/options.h"
#include "client/commands/group_commands.h"
#include "client/commands/mesh_command.h"
#include "client/commands/world_commands.h"
#include "proto/limits.h"

namespace muster {

inline void AddMesh(CLI::App& muster, Action& action) {
  auto [app, arguments] =
      AddCommand(muster, "mesh", "Show the groups of a device matrix", RunMesh, action);
  app.add_option("SHAPE", arguments.shape, "Such as 2x4 or dp=2,tp=4")->required();
  app.add_option("--rank", arguments.rank, "Show only this rank's group");
  AddOptional(app, "--devices", arguments.devices, "The ranks in the matrix; default: 0,1,2,...");
  AddOptional(app, "--along", arguments.along, "Axes, by name or by position from the left");
  AddOptional(app, "--tensor-map", arguments.tensor_map,
              "For each tensor dimension, the axis from the right that splits it, or -1");
  AddOptional(app, "--tensor", arguments.tensor, "A tensor's shape, to show each rank's slice");
  app.add_flag("--json", arguments.json, "Print JSON");
}

inline void AddWorldCommands(CLI::App& muster, Action& action) {
  const auto add = ClientCommandAdder(action);
  const Command check = add(muster, "check", "Verify and time a cluster's collectives", RunCheck);
  CLI::App& world = *muster.add_subcommand("world", "Reserve workers")->require_subcommand(1);
  const Command create = add(world, "create", "Reserve free workers as a world", RunWorldCreate);
  const Command list = add(world, "list", "List all worlds", RunWorldList);
  const Command destroy = add(world, "destroy", "Free a world's workers", RunWorldDestroy);

  for (const auto& [app, arguments] : {create, destroy}) {
    app.add_option("WORLD", arguments.world, "The world's name")->required();
  }
  for (const auto& [app, arguments] : {check, create}) {
    app.add_option("--mesh", arguments.mesh, "Such as 2x4 or dp=-1,tp=4; default: one axis")
        ->type_name("SHAPE");
    app.add_option("--device", arguments.device, "auto, cpu or cuda")->capture_default_str();
  }
  for (const auto& [app, arguments] : {check, create, list}) {
    app.add_flag("--json", arguments.json, "Print JSON");
  }
  create.app
      .add_option("--size", create.arguments.size, "Default: the mesh's, or all free workers")
      ->check(CLI::Range(1, kMaxWorldSize));
  check.app.add_option("--bytes", check.arguments.bytes, "Default: 4 MiB on CPUs, 128 MiB on GPUs")
      ->transform(CLI::AsSizeValue(/*kb_is_1000=*/false).description(""))
      ->type_name("SIZE");
}

inline void AddCollectiveOptions(CLI::App& app, GroupArguments& arguments) {
  app.add_option("COLLECTIVE", arguments.collective, "Such as all-reduce or broadcast")->required();
  app.add_option("INPUT", arguments.inputs, "A list of numbers for each rank, or for the root");
  app.add_option("--type", arguments.type, "Such as int32 or bfloat16")->capture_default_str();
  app.add_option("--op", arguments.op, "sum, product, min, max or average")->capture_default_str();
  app.add_option("--root", arguments.root, "A group rank, for reduce, broadcast and send");
  app.add_option("--peer", arguments.peer, "The group rank that a send goes to");
  AddList(app, "--counts", arguments.counts, "Each rank's share of a reduce-scatter");
}

inline void AddGroupCommands(CLI::App& muster, Action& action) {
  const auto add = ClientCommandAdder(action);
  CLI::App& group = *muster.add_subcommand("group", "Use a world's groups")->require_subcommand(1);
  const Command create = add(group, "create", "Create groups in a reserved world", RunGroupCreate);
  const Command list = add(group, "list", "List a world's groups", RunGroupList);
  const Command destroy = add(group, "destroy", "Destroy a group", RunGroupDestroy);
  const Command rank =
      add(group, "rank", "Map a world rank to a group rank, or back", RunGroupRank);
  const Command run = add(group, "run", "Run a collective, and print its results", RunGroupRun);

  for (const auto& [app, arguments] : {create, list, destroy, rank, run}) {
    app.add_option("WORLD", arguments.world, "The world's name")->required();
  }
  for (const auto& [app, arguments] : {create, destroy, rank, run}) {
    app.add_option("GROUP", arguments.group, "The group's name")->required();
  }
  for (const auto& [app, arguments] : {create, list, rank, run}) {
    app.add_flag("--json", arguments.json, "Print JSON");
  }
  AddList(create.app, "--ranks", create.arguments.ranks, "One group of these world ranks");
  AddList(create.app, "--along", create.arguments.along, "Every group along these axes");
  create.app.add_option("--tensor-map", create.arguments.tensor_map,
                        "The groups that hold the same slice of a tensor");
  rank.app.add_option("--rank", rank.arguments.rank, "A world rank");
  rank.app.add_option("--group-rank", rank.arguments.group_rank, "A rank in the group");
  AddCollectiveOptions(run.app, run.arguments);
}

}  // namespace muster
