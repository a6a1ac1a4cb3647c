// The muster command: its options, and its exit status.
#include <algorithm>
#include <csignal>
#include <functional>
#include <iostream>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <CLI/CLI.hpp>

#include "client/commands.h"
#include "client/credentials_command.h"
#include "client/importance_command.h"
#include "client/mesh_command.h"
#include "client/predict_command.h"
#include "client/worker_process.h"
#include "client/world_commands.h"
#include "common/printable.h"
#include "proto/convert.h"

namespace muster {
namespace {

constexpr int kExitFailure = 1;
constexpr int kExitWrongCall = 2;

// The command that was called, with its arguments.
using Action = std::function<absl::Status()>;

// A subcommand, and the arguments that its options fill in.
template <typename Arguments>
struct Command {
  CLI::App& app;
  Arguments& arguments;
};

template <typename Arguments>
Command<Arguments> AddCommand(CLI::App& parent, const char* name, const char* description,
                              absl::Status (*run)(const Arguments&), Action& action) {
  const auto arguments = std::make_shared<Arguments>();
  CLI::App& app = *parent.add_subcommand(name, description);
  app.callback([=, &action] { action = [=] { return run(*arguments); }; });
  return {app, *arguments};
}

// Tells an empty value from an absent option.
CLI::Option* AddOptional(CLI::App& app, const char* name, std::optional<std::string>& value,
                         const char* description) {
  return app.add_option_function<std::string>(
      name, [&value](const std::string& text) { value = text; }, description);
}

// May be repeated. Takes one word each time, so that it never swallows a data file.
CLI::Option* AddRepeated(CLI::App& app, const char* name, std::vector<std::string>& values,
                         const char* description) {
  return app.add_option(name, values, description)->allow_extra_args(false);
}

template <typename Item>
void AddList(CLI::App& app, const char* name, std::vector<Item>& items, const char* description) {
  app.add_option(name, items, description)->allow_extra_args(false)->delimiter(',');
}

void AddFile(CLI::App& app, const char* name, const char* variable, std::string& path,
             const char* description) {
  app.add_option(name, path, description)->type_name("FILE")->envname(variable)->group("Security");
}

void AddInsecureFlag(CLI::App& app, bool& insecure, const char* description) {
  app.add_flag("--insecure", insecure, description)->envname("MUSTER_INSECURE")->group("Security");
}

void AddCoordinatorOption(CLI::App& app, Contact& contact,
                          const char* description = "The coordinator's address") {
  app.add_option("--coordinator", contact.address, description)
      ->type_name("HOST:PORT")
      ->capture_default_str()
      ->envname("MUSTER_COORDINATOR");
  Credentials& credentials = contact.credentials;
  AddFile(app, "--token-file", "MUSTER_TOKEN_FILE", credentials.token_file,
          "Default: your own token, for your own coordinator");
  AddFile(app, "--tls-ca", "MUSTER_TLS_CA", credentials.tls_ca,
          "Use TLS, and trust this authority");
  AddFile(app, "--tls-cert", "MUSTER_TLS_CERT", credentials.tls_cert, "For mutual TLS");
  AddFile(app, "--tls-key", "MUSTER_TLS_KEY", credentials.tls_key, "That certificate's key");
  AddInsecureFlag(app, credentials.insecure,
                  "Without TLS, trust the network and the port's holder");
}

CLI::Option* AddThreadsOption(CLI::App& app, int& threads, const char* description) {
  return app.add_option("--threads", threads, description)->check(CLI::Range(1, kMaxThreads));
}

CLI::Option* AddDeviceOption(CLI::App& app, std::string& device) {
  return app.add_option("--device", device, "auto, cpu, cuda or cuda:N")->capture_default_str();
}

void AddNcclOption(CLI::App& app, std::string& library) {
  app.add_option("--nccl-library", library, "The NCCL that this command's own workers load")
      ->type_name("FILE")
      ->capture_default_str()
      ->envname("MUSTER_NCCL_LIBRARY");
}

void AddCoordinator(CLI::App& muster, Action& action) {
  auto [app, arguments] =
      AddCommand(muster, "coordinator", "Run the coordinator", RunCoordinator, action);
  app.add_option("--listen", arguments.listen, "The address to serve on; port 0 picks one")
      ->type_name("HOST:PORT")
      ->capture_default_str()
      ->envname("MUSTER_LISTEN");
  app.add_option("--state", arguments.state, "A folder that keeps jobs and models over a restart")
      ->type_name("DIR")
      ->envname("MUSTER_STATE");
  app.add_option("--lease", arguments.lease_seconds, "Seconds of silence before a member is lost")
      ->check(CLI::Range(0.1, 86400.0))
      ->capture_default_str()
      ->envname("MUSTER_LEASE");
  coordinator::Security& security = arguments.security;
  AddFile(app, "--tokens", "MUSTER_TOKENS", security.tokens,
          "Lines of TOKEN ROLE [WORLD,...]; default: your own token");
  AddFile(app, "--tls-cert", "MUSTER_SERVER_CERT", security.tls_cert, "Serve TLS");
  AddFile(app, "--tls-key", "MUSTER_SERVER_KEY", security.tls_key, "That certificate's key");
  AddFile(app, "--client-ca", "MUSTER_CLIENT_CA", security.client_ca,
          "Ask callers for a certificate from this authority");
  AddInsecureFlag(app, security.insecure, "Need no TLS and, without --tokens, no token");
}

void AddCredentials(CLI::App& muster, Action& action) {
  auto [app, arguments] = AddCommand(
      muster, "credentials", "Make certificates and tokens for a cluster", RunCredentials, action);
  app.add_option("DIR", arguments.folder, "A new or empty folder")->required();
  AddList(app, "--host", arguments.hosts,
          "The coordinator's names or addresses, if not this host's");
}

void AddWorkerOptions(CLI::App& app, WorkerArguments& arguments) {
  AddCoordinatorOption(app, arguments.coordinator);
  AddDeviceOption(app, arguments.device)->envname("MUSTER_DEVICE");
  AddThreadsOption(app, arguments.threads, "Threads for each worker; default: a share of the cores")
      ->envname("MUSTER_THREADS");
  app.add_option("--zone", arguments.zone, "Ranks are ordered by zone, then rack, then host")
      ->envname("MUSTER_ZONE");
  app.add_option("--rack", arguments.rack, "See --zone")->envname("MUSTER_RACK");
  app.add_option("--bind", arguments.bind,
                 "This host's address for other workers; default: toward the coordinator")
      ->type_name("IP")
      ->envname("MUSTER_BIND");
  AddNcclOption(app, arguments.nccl_library);
  AddRepeated(app, "--data-root", arguments.data_roots, "Jobs read only here; default: this folder")
      ->type_name("DIR")
      ->envname("MUSTER_DATA_ROOT")
      ->group("Security");
  AddRepeated(app, "--data-path", arguments.data_paths,
              "Allow just this input, as a local train does")
      ->type_name("PATH")
      ->group("Security");
}

void AddWorker(CLI::App& muster, Action& action) {
  auto [app, arguments] =
      AddCommand(muster, "worker", "Run this node's workers: one per GPU, or one on the CPUs",
                 RunWorker, action);
  AddWorkerOptions(app, arguments);
}

void AddWorkerProcess(CLI::App& muster, Action& action) {
  auto [app, arguments] = AddCommand(muster, kWorkerProcessCommand, "", RunWorkerProcess, action);
  app.group("");  // Hides it.
  AddWorkerOptions(app, arguments.worker);
  for (CLI::Option* option : app.get_options()) option->envname("");  // The supervisor read them.
  app.add_option("--incarnation", arguments.incarnation)->required();
  app.add_option("--supervisor", arguments.supervisor)->required();
  app.add_flag("--quiet", arguments.quiet);
}

void AddOutputOption(CLI::App& app, std::string& output) {
  app.add_option("-o,--output", output, "Where to write the model")->type_name("FILE")->required();
}

void AddTrain(CLI::App& muster, Action& action) {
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
  AddOptional(app, "--mesh", arguments.mesh, "Row blocks x feature blocks; default: WORKERSx1")
      ->type_name("RxF");
  AddThreadsOption(app, arguments.threads, "Threads for each worker; default: a share of the cores")
      ->envname("MUSTER_THREADS");
  AddDeviceOption(app, arguments.device)->envname("MUSTER_DEVICE");
  AddNcclOption(app, arguments.nccl_library);
  app.add_flag("--json", arguments.json, "Print the result as one JSON object");
}

// For the commands that read a model: a fault in a file is a failed run, not a wrong call.
template <typename Options, absl::Status (*kRun)(const Options&)>
absl::Status RunOnFiles(const Options& options) {
  std::signal(SIGPIPE, SIG_DFL);  // Ends quietly under `| head`.
  const absl::Status status = kRun(options);
  return status.ok() ? status : absl::AbortedError(status.message());
}

void AddPredict(CLI::App& muster, Action& action) {
  auto [app, arguments] = AddCommand(muster, "predict", "Write a model's predictions as CSV",
                                     RunOnFiles<PredictOptions, RunPredict>, action);
  app.add_option("MODEL", arguments.model, "A model file")->required();
  app.add_option("DATA", arguments.data, "Files or folders, with or without the label")->required();
  app.add_option("-o,--output", arguments.output, "Default: standard output")->type_name("FILE");
  AddThreadsOption(app, arguments.threads, "Default: one per core");
  app.add_flag("--contributions", arguments.contributions, "Write SHAP contributions instead")
      ->excludes(app.add_flag("--raw", arguments.raw, "Write raw scores instead"));
}

void AddImportance(CLI::App& muster, Action& action) {
  auto [app, arguments] = AddCommand(muster, "importance", "List a model's features by their gain",
                                     RunOnFiles<ImportanceOptions, RunImportance>, action);
  app.add_option("MODEL", arguments.model, "A model file")->required();
  app.add_flag("--json", arguments.json, "Print JSON");
}

void AddMesh(CLI::App& muster, Action& action) {
  auto [app, arguments] = AddCommand<MeshOptions>(
      muster, "mesh", "Show the groups of a device matrix",
      [](const MeshOptions& options) { return RunMesh(options); }, action);
  app.add_option("SHAPE", arguments.shape, "Such as 2x4 or dp=2,tp=4")->required();
  app.add_option("--rank", arguments.rank, "Show only this rank's group");
  AddOptional(app, "--devices", arguments.devices, "The ranks in the matrix; default: 0,1,2,...");
  AddOptional(app, "--along", arguments.along, "Axes, by name or by position from the left");
  AddOptional(app, "--tensor-map", arguments.tensor_map,
              "For each tensor dimension, the axis from the right that splits it, or -1");
  AddOptional(app, "--tensor", arguments.tensor, "A tensor's shape, to show each rank's slice");
  app.add_flag("--json", arguments.json, "Print JSON");
}

// A function that adds a command which talks to a coordinator.
auto ClientCommandAdder(Action& action) {
  return [&action](CLI::App& parent, const char* name, const char* description, auto run) {
    const Command command = AddCommand(parent, name, description, run, action);
    AddCoordinatorOption(command.app, command.arguments.coordinator);
    return command;
  };
}

void AddClientCommands(CLI::App& muster, Action& action) {
  const auto add = ClientCommandAdder(action);
  const Command status =
      add(muster, "status", "Show a cluster's workers, worlds and jobs", RunStatus);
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
  AddOutputOption(fetch.app, fetch.arguments.output);
}

void AddWorldCommands(CLI::App& muster, Action& action) {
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

void AddCollectiveOptions(CLI::App& app, GroupArguments& arguments) {
  app.add_option("COLLECTIVE", arguments.collective, "Such as all-reduce or broadcast")->required();
  app.add_option("INPUT", arguments.inputs, "A list of numbers for each rank, or for the root");
  app.add_option("--type", arguments.type, "Such as int32 or bfloat16")->capture_default_str();
  app.add_option("--op", arguments.op, "sum, product, min, max or average")->capture_default_str();
  app.add_option("--root", arguments.root, "A group rank, for reduce, broadcast and send");
  app.add_option("--peer", arguments.peer, "The group rank that a send goes to");
  AddList(app, "--counts", arguments.counts, "Each rank's share of a reduce-scatter");
}

void AddGroupCommands(CLI::App& muster, Action& action) {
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

// The arguments as CLI11 takes them, last first. It would read `--along=` as an option still in
// need of a value, so that becomes the option and an empty word.
std::vector<std::string> ReversedWords(int argc, char** argv) {
  std::vector<std::string> words;
  for (int i = argc - 1; i > 0; --i) {
    std::string word = argv[i];
    if (word.starts_with("--") && word.find('=') == word.size() - 1) {
      word.pop_back();
      words.emplace_back();
    }
    words.push_back(word);
  }
  return words;
}

int Complain(const std::string& message, int exit_status) {
  std::cerr << "muster: " + Printable(message) + "\n";
  return exit_status;
}

int Main(int argc, char** argv) {
  CLI::App muster("Gathers processes into ranks and groups, and trains boosted trees on them.",
                  "muster");
  muster.set_version_flag("--version", "muster " MUSTER_VERSION);
  muster.require_subcommand(0, 1);
  Action action;
  for (const auto add :
       {AddTrain, AddPredict, AddImportance, AddCoordinator, AddCredentials, AddWorker,
        AddWorkerProcess, AddClientCommands, AddWorldCommands, AddGroupCommands, AddMesh}) {
    add(muster, action);
  }
  try {
    muster.parse(ReversedWords(argc, argv));
  } catch (const CLI::Success& request) {
    return muster.exit(request);
  } catch (const CLI::ParseError& error) {
    return Complain(std::string(error.what()) + " (see --help)", kExitWrongCall);
  }
  if (!action) {
    std::cerr << muster.help();
    return kExitWrongCall;
  }

  // A closed socket or pipe is an error to report, not a reason to die.
  std::signal(SIGPIPE, SIG_IGN);
  const absl::Status status = action();
  if (!status.ok()) {
    return Complain(std::string(status.message()),
                    absl::IsInvalidArgument(status) ? kExitWrongCall : kExitFailure);
  }
  return std::cout.flush() ? 0 : Complain("cannot write to standard output", kExitFailure);
}

}  // namespace
}  // namespace muster

int main(int argc, char** argv) {
  try {
    return muster::Main(argc, argv);
  } catch (const std::exception& error) {
    return muster::Complain(error.what(), muster::kExitFailure);
  }
}
