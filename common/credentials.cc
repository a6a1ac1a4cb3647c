#include "common/credentials.h"

#include <utility>

#include <absl/strings/match.h>

#include "common/port_holder.h"
#include "common/secrets.h"
#include "common/status.h"

namespace muster {
namespace {

absl::StatusOr<std::string> ChooseOwnToken(const Credentials& credentials,
                                           const Address& coordinator) {
  const bool encrypted = !credentials.tls_ca.empty();
  const bool here = IsLoopback(coordinator).value_or(false) ||
                    (encrypted && CheckLocalHost(coordinator.host).ok());
  const PortHolder holder = here ? FindPortHolder(coordinator.port) : PortHolder::kUnknown;
  if (holder == PortHolder::kThisUser) return ReadOwnToken();
  // A worker that went on without a token would take a stranger's jobs.
  if (holder == PortHolder::kAnotherUser && !encrypted && !credentials.insecure) {
    return Error(absl::StatusCode::kPermissionDenied,
                 "another user's process holds %s. If it is your coordinator, give --token-file",
                 coordinator.ToString());
  }
  return "";
}

}  // namespace

absl::Status CheckCredentials(const Credentials& credentials, const Address& coordinator) {
  if (credentials.tls_cert.empty() != credentials.tls_key.empty()) {
    return InvalidArgument("--tls-cert and --tls-key go together");
  }
  if (credentials.tls_ca.empty() && !credentials.tls_cert.empty()) {
    return InvalidArgument("--tls-cert needs --tls-ca");
  }
  for (const auto& [path, kind] : {std::pair{&credentials.tls_ca, "CERTIFICATE"},
                                   {&credentials.tls_cert, "CERTIFICATE"},
                                   {&credentials.tls_key, "PRIVATE KEY"}}) {
    if (path->empty()) continue;
    MUSTER_ASSIGN_OR_RETURN(const std::string text, ReadCredentialFile(*path));
    if (!absl::StrContains(text, kind)) return InvalidArgument("%s holds no PEM %s", *path, kind);
  }
  if (credentials.token_file.empty()) return absl::OkStatus();
  return ChooseToken(credentials, coordinator).status();
}

absl::StatusOr<std::string> ChooseToken(const Credentials& credentials,
                                        const Address& coordinator) {
  if (credentials.token_file.empty()) return ChooseOwnToken(credentials, coordinator);
  if (credentials.tls_ca.empty() && !credentials.insecure &&
      !IsLoopback(coordinator).value_or(false)) {
    return InvalidArgument(
        "refusing to send a token to %s in the clear: give --tls-ca, or --insecure",
        coordinator.ToString());
  }
  return ReadToken(credentials.token_file);
}

}  // namespace muster
