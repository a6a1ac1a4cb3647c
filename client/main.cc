// The muster command: parsing, and the exit status.
#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <string>
#include <string_view>
#include <vector>

#include <CLI/CLI.hpp>
#include <absl/strings/str_join.h>

#include "client/cli/cluster_options.h"
#include "client/cli/completion.h"
#include "client/cli/coordinator_options.h"
#include "client/cli/model_options.h"
#include "client/cli/run_options.h"
#include "client/cli/train_options.h"
#include "client/cli/worker_options.h"
#include "client/cli/world_options.h"
#include "client/run/keeper.h"
#include "client/run/private_coordinator.h"
#include "common/log.h"
#include "common/printable.h"

namespace muster {
namespace {

constexpr int kExitFailure = 1;
constexpr int kExitWrongCall = 2;

// Cuts off the command that follows `run ... --`, in which CLI11 would split a word like [a,b].
std::vector<std::string> TakeCommand(int& argc, char** argv) {
  if (argc < 2 || argv[1] != std::string_view("run")) return {};
  char** const end = argv + argc;
  char** const mark = std::find(argv, end, std::string_view("--"));
  argc = static_cast<int>(mark - argv);
  return {std::min(mark + 1, end), end};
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

// CLI11's own message lists them backwards.
std::string DescribeExtras(const CLI::App& muster) {
  const std::vector<std::string> words = muster.remaining(/*recurse=*/true);
  std::string message = "not expected: " + absl::StrJoin(words, " ");
  if (muster.got_subcommand("run") && !words.empty()) message += "; " + HintForRun(words.front());
  return message;
}

int Complain(const std::string& message, int exit_status) {
  if (LogsJson()) {
    WriteLog(message);
  } else {
    std::cerr << "muster: " + Printable(message) + "\n";
  }
  return exit_status;
}

int Main(int argc, char** argv) {
  if (argc > 2 && argv[1] == std::string_view(run::kKeeperCommand)) return run::Keep(argv + 2);
  if (argc > 1 && argv[1] == std::string_view("train")) ForgetPrivateCoordinator();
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
  AddRun(muster, action, TakeCommand(argc, argv));
  AddCompletion(muster, action);
  try {
    muster.parse(ReversedWords(argc, argv));
  } catch (const CLI::Success& request) {
    return muster.exit(request);
  } catch (const CLI::ExtrasError&) {
    return Complain(DescribeExtras(muster) + " (see --help)", kExitWrongCall);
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
  int status = 0;
  try {
    status = muster::Main(argc, argv);
  } catch (const std::exception& error) {
    status = muster::Complain(error.what(), muster::kExitFailure);
  }
  // gRPC's threads may still be using what exit() would free, such as OpenSSL's tables.
  std::cout.flush();
  std::fflush(nullptr);
  std::_Exit(status);
}
