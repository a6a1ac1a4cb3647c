// What a worker, a program or a command shows to a coordinator. See docs/security.md.
#pragma once

#include <string>

#include <absl/status/statusor.h>

#include "common/address.h"

namespace muster {

// Paths of files, which are read again when they change. Each may be empty.
struct Credentials {
  // Without one, the user's own token goes to a coordinator that the user runs on this machine.
  std::string token_file;  // MUSTER_TOKEN_FILE
  // Turns TLS on: the authorities that may vouch for the coordinator.
  std::string tls_ca;  // MUSTER_TLS_CA
  // For a coordinator that asks for a certificate.
  std::string tls_cert;  // MUSTER_TLS_CERT
  std::string tls_key;   // MUSTER_TLS_KEY
  // Without TLS, lets the token cross a network, and lets another user's process be the
  // coordinator.
  bool insecure = false;  // MUSTER_INSECURE=1
};

// INVALID_ARGUMENT if a file is unusable, or the token would travel in the clear. Sends nothing.
absl::Status CheckCredentials(const Credentials& credentials, const Address& coordinator);

// The token for one call, or "" for none. Ask once the connection is made: the answer may depend on
// who holds the port. An error means that the call must not be sent.
absl::StatusOr<std::string> ChooseToken(const Credentials& credentials, const Address& coordinator);

}  // namespace muster
