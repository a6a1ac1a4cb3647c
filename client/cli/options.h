// What the commands' options share. CLI11 is slow to compile, so this folder is all headers, which
// only main.cc includes.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <CLI/CLI.hpp>

#include "client/cluster/contact.h"
#include "client/cluster/location.h"
#include "proto/limits.h"
#include "proto/rpc.h"

namespace muster {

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
inline CLI::Option* AddOptional(CLI::App& app, const char* name, std::optional<std::string>& value,
                                const char* description) {
  return app.add_option_function<std::string>(
      name, [&value](const std::string& text) { value = text; }, description);
}

// May be repeated. Takes one word each time, so that it never swallows a data file.
inline CLI::Option* AddRepeated(CLI::App& app, const char* name, std::vector<std::string>& values,
                                const char* description) {
  return app.add_option(name, values, description)->allow_extra_args(false);
}

template <typename Item>
void AddList(CLI::App& app, const char* name, std::vector<Item>& items, const char* description) {
  app.add_option(name, items, description)->allow_extra_args(false)->delimiter(',');
}

inline void AddFile(CLI::App& app, const char* name, const char* variable, std::string& path,
                    const char* description) {
  app.add_option(name, path, description)->type_name("FILE")->envname(variable)->group("Security");
}

inline void AddInsecureFlag(CLI::App& app, bool& insecure, const char* description) {
  app.add_flag("--insecure", insecure, description)->envname("MUSTER_INSECURE")->group("Security");
}

inline void AddCoordinatorOption(CLI::App& app, Contact& contact,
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

inline void AddLocationOptions(CLI::App& app, Location& location) {
  app.add_option("--zone", location.zone, "Ranks are ordered by zone, then rack, then host")
      ->envname("MUSTER_ZONE");
  app.add_option("--rack", location.rack, "See --zone")->envname("MUSTER_RACK");
  app.add_option("--host", location.host, "The node's name; default: this machine's")
      ->type_name("NAME")
      ->envname("MUSTER_HOST");
  app.add_option("--bind", location.bind,
                 "This host's address for the others; default: toward the coordinator")
      ->type_name("IP")
      ->envname("MUSTER_BIND");
}

inline void AddLogFormatOption(CLI::App& app, std::string& format) {
  app.add_option("--log-format", format, "json writes an object on each line")
      ->check(CLI::IsMember({"text", "json"}))
      ->capture_default_str()
      ->envname("MUSTER_LOG_FORMAT");
}

inline CLI::Option* AddThreadsOption(CLI::App& app, int& threads, const char* description) {
  return app.add_option("--threads", threads, description)->check(CLI::Range(1, kMaxThreads));
}

inline CLI::Option* AddDeviceOption(CLI::App& app, std::string& device) {
  return app.add_option("--device", device, "auto, cpu, cuda or cuda:N")->capture_default_str();
}

inline void AddNcclOption(CLI::App& app, std::string& library) {
  app.add_option("--nccl-library", library, "The NCCL that this command's own workers load")
      ->type_name("FILE")
      ->capture_default_str()
      ->envname("MUSTER_NCCL_LIBRARY");
}

// A function that adds a command which talks to a coordinator.
inline auto ClientCommandAdder(Action& action) {
  return [&action](CLI::App& parent, const char* name, const char* description, auto run) {
    const Command command = AddCommand(parent, name, description, run, action);
    AddCoordinatorOption(command.app, command.arguments.coordinator);
    command.app.parse_complete_callback(KeepGrpcRunning);
    return command;
  };
}

}  // namespace muster
