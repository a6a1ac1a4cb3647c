// `coordinator` and `credentials`.
#pragma once

#include <CLI/CLI.hpp>

#include "client/cli/options.h"
#include "client/commands/coordinator_command.h"
#include "client/commands/credentials_command.h"

namespace muster {

inline void AddCoordinator(CLI::App& muster, Action& action) {
  auto [app, arguments] =
      AddCommand(muster, "coordinator", "Run the coordinator", RunCoordinator, action);
  app.add_option("--listen", arguments.listen, "The address to serve on; port 0 picks one")
      ->type_name("HOST:PORT")
      ->capture_default_str()
      ->envname("MUSTER_LISTEN");
  app.add_option("--http", arguments.http, "Also serve a status page and /metrics here")
      ->type_name("HOST:PORT")
      ->envname("MUSTER_HTTP");
  app.add_option("--state", arguments.state, "A folder that keeps jobs and models over a restart")
      ->type_name("DIR")
      ->envname("MUSTER_STATE");
  app.add_option("--lease", arguments.lease_seconds, "Seconds of silence before a member is lost")
      ->check(CLI::Range(0.1, 86400.0))
      ->capture_default_str()
      ->envname("MUSTER_LEASE");
  AddLogFormatOption(app, arguments.log_format);
  coordinator::Security& security = arguments.security;
  AddFile(app, "--tokens", "MUSTER_TOKENS", security.tokens,
          "Lines of TOKEN ROLE [WORLD,...]; default: your own token");
  AddFile(app, "--tls-cert", "MUSTER_SERVER_CERT", security.tls_cert, "Serve TLS");
  AddFile(app, "--tls-key", "MUSTER_SERVER_KEY", security.tls_key, "That certificate's key");
  AddFile(app, "--client-ca", "MUSTER_CLIENT_CA", security.client_ca,
          "Ask callers for a certificate from this authority");
  AddInsecureFlag(app, security.insecure, "Need no TLS and, without --tokens, no token");
}

inline void AddCredentials(CLI::App& muster, Action& action) {
  auto [app, arguments] = AddCommand(
      muster, "credentials", "Make certificates and tokens for a cluster", RunCredentials, action);
  app.add_option("DIR", arguments.folder, "A new or empty folder")->required();
  AddList(app, "--host", arguments.hosts,
          "The coordinator's names or addresses, if not this host's");
}

}  // namespace muster
