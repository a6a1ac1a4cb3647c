#include "client/run/run_command.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <limits>
#include <utility>

#include <absl/strings/numbers.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "client/run/node.h"
#include "client/run/output_relay.h"
#include "client/run/preload.h"
#include "client/run/signal_catcher.h"
#include "client/run/variables.h"
#include "common/ids.h"
#include "common/log.h"
#include "common/secrets.h"
#include "common/status.h"
#include "coordinator/server.h"
#include "proto/limits.h"
#include "worker/daemon/device.h"

namespace muster {
namespace {

namespace fs = std::filesystem;

// Spares the wait for the other nodes when the command is misspelt.
absl::Status CheckCommand(const std::vector<std::string>& command) {
  if (command.empty()) return InvalidArgument("give a command after --, as in: -- python train.py");
  const std::string& program = command[0];
  const char* path = std::getenv("PATH");
  std::vector<std::string> folders = {"."};
  if (program.find('/') == std::string::npos) folders = absl::StrSplit(path ? path : "/bin", ':');
  for (const std::string& folder : folders) {
    const fs::path file = fs::path(folder) / program;
    std::error_code ignored;
    if (fs::is_regular_file(file, ignored) && access(file.c_str(), X_OK) == 0) {
      return absl::OkStatus();
    }
  }
  return InvalidArgument("'%s' is not a program that can be run%s", program,
                         program.ends_with(".py") ? ": put `python` before it" : "");
}

absl::Status ParseNodes(const std::string& text, run::NodeOptions& options) {
  const size_t colon = text.find(':');
  if (absl::SimpleAtoi(text.substr(0, colon), &options.min_nodes) &&
      absl::SimpleAtoi(text.substr(colon + 1), &options.max_nodes) && options.min_nodes >= 1 &&
      options.min_nodes <= options.max_nodes && options.max_nodes <= kMaxWorldSize) {
    return absl::OkStatus();
  }
  return InvalidArgument("--nodes takes N or MIN:MAX, from 1 to %d, not '%s'", kMaxWorldSize, text);
}

absl::StatusOr<Duration> ToDuration(const char* option, double seconds) {
  if (!(seconds >= 0)) return InvalidArgument("%s takes seconds from 0 up", option);
  return absl::ToChronoNanoseconds(std::min(absl::Seconds(seconds), absl::FromChrono(kForever)));
}

// All but the coordinator.
absl::StatusOr<run::NodeOptions> SettleOptions(const RunArguments& arguments) {
  run::NodeOptions options = {.world = arguments.world.value_or("default"),
                              .world_is_named = arguments.world.has_value(),
                              .per_node = arguments.per_node,
                              .max_restarts = arguments.max_restarts,
                              .prefix = !arguments.no_prefix,
                              .command = arguments.command};
  MUSTER_RETURN_IF_ERROR(CheckName("the world name", options.world));
  const std::string longest = run::WorldOfRanks(options.world, std::numeric_limits<int>::max());
  MUSTER_RETURN_IF_ERROR(CheckName("the world name, with an epoch after it,", longest));
  MUSTER_RETURN_IF_ERROR(ParseNodes(arguments.nodes, options));
  MUSTER_RETURN_IF_ERROR(CheckCommand(options.command));
  options.command_hash =
      std::hash<std::string>()(absl::StrJoin(options.command, std::string(1, '\0')));
  if (!arguments.preload.empty()) {
    options.preloads = true;
    MUSTER_ASSIGN_OR_RETURN(options.command,
                            run::WithPreloading(options.command, arguments.preload));
  }
  if (options.max_restarts < 0) return InvalidArgument("--max-restarts must not be negative");
  MUSTER_ASSIGN_OR_RETURN(options.stop_grace, ToDuration("--stop-grace", arguments.stop_grace));
  MUSTER_ASSIGN_OR_RETURN(options.restart_grace,
                          ToDuration("--restart-grace", arguments.restart_grace));
  if (!(arguments.timeout >= 1)) return InvalidArgument("--timeout takes seconds from 1 up");
  options.member.timeout = absl::Seconds(arguments.timeout);
  MUSTER_RETURN_IF_ERROR(arguments.location.Check());
  arguments.location.CopyTo(options.member);
  if (options.per_node == 0) {
    MUSTER_ASSIGN_OR_RETURN(const std::vector<int> gpus, FindGpus({}));
    options.per_node = std::max(static_cast<int>(gpus.size()), 1);
  }
  return options;
}

// The log goes through a relay, so that a standard error which nobody reads holds up no thread that
// logs. Lines are dropped once the relay's own pipe is full too.
absl::StatusOr<std::unique_ptr<run::OutputRelay>> StartRelayedLog() {
  FileDescriptor inlet;
  MUSTER_ASSIGN_OR_RETURN(auto relay, run::OutputRelay::Start(STDERR_FILENO, "", inlet));
  std::FILE* const log = fdopen(fcntl(inlet.get(), F_DUPFD_CLOEXEC, 0), "w");
  if (log == nullptr || fcntl(inlet.get(), F_SETFL, O_NONBLOCK) != 0) {
    return absl::ErrnoToStatus(errno, "cannot open the log");
  }
  StartLog("run", "text", log);
  return relay;
}

absl::Status RunNode(run::NodeOptions options, const Contact& contact,
                     std::unique_ptr<run::OutputRelay> log) {
  MUSTER_ASSIGN_OR_RETURN(options.member.coordinator, contact.Check());
  Credentials& credentials = options.member.credentials = contact.credentials;
  // The processes get these paths, and may change their folder.
  for (std::string* path : {&credentials.token_file, &credentials.tls_ca, &credentials.tls_cert,
                            &credentials.tls_key}) {
    if (!path->empty()) *path = fs::absolute(*path);
  }
  run::Node node(std::move(options));
  MUSTER_ASSIGN_OR_RETURN(const std::jthread catcher,
                          run::CatchSignals([&node](int signal) { node.OnSignal(signal); }));
  absl::Status end = node.Run();
  // The rest of the log, and then the error, wait for a reader while signals can still end the
  // wait.
  log.reset();
  if (!end.ok()) run::OutputRelay::DropUnlessRead(STDERR_FILENO);
  return end;
}

}  // namespace

absl::Status RunRun(const RunArguments& arguments) {
  MUSTER_ASSIGN_OR_RETURN(run::NodeOptions options, SettleOptions(arguments));
  MUSTER_ASSIGN_OR_RETURN(auto log, StartRelayedLog());
  Contact contact = arguments.coordinator;
  if (contact.address.empty() && options.max_nodes > 1) {
    contact.address = kDefaultCoordinatorAddress;
  }
  if (!contact.address.empty()) {
    // A single node has nobody to meet, and must not become the spare of another run.
    if (!options.world_is_named && options.max_nodes == 1) {
      absl::StrAppendFormat(&options.world, "-%016x", RandomId());
    }
    return RunNode(std::move(options), contact, std::move(log));
  }

  options.private_coordinator = true;
  MUSTER_ASSIGN_OR_RETURN(const TransientToken token, TransientToken::Create());
  MUSTER_ASSIGN_OR_RETURN(const auto server,
                          coordinator::Server::Start({.security = {.tokens = token.path()}}));
  return RunNode(std::move(options), {server->address().ToString(), {.token_file = token.path()}},
                 std::move(log));
}

}  // namespace muster
