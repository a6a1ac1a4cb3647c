#include "client/commands/credentials_command.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <filesystem>
#include <iostream>
#include <map>

#include <absl/strings/str_replace.h>

#include "common/printable.h"
#include "common/secrets.h"
#include "common/status.h"
#include "coordinator/security/certificates.h"

namespace muster {
namespace {

namespace fs = std::filesystem;

constexpr char kUsage[] = R"(# For the coordinator:
export MUSTER_TOKENS=DIR/tokens MUSTER_CLIENT_CA=DIR/ca.crt
export MUSTER_SERVER_CERT=DIR/coordinator.crt MUSTER_SERVER_KEY=DIR/coordinator.key
# For all who connect to it:
export MUSTER_TLS_CA=DIR/ca.crt MUSTER_TLS_CERT=DIR/client.crt MUSTER_TLS_KEY=DIR/client.key
# Give workers worker.token instead, programs that join a world member.token, and Prometheus
# viewer.token:
export MUSTER_TOKEN_FILE=DIR/admin.token
)";

std::string QuoteForShell(const std::string& word) {
  return "'" + absl::StrReplaceAll(word, {{"'", R"('\'')"}}) + "'";
}

// By file name.
absl::StatusOr<std::map<std::string, std::string>> MakeFiles(std::vector<std::string> hosts) {
  char machine[HOST_NAME_MAX + 1] = {};
  gethostname(machine, HOST_NAME_MAX);
  hosts.insert(hosts.end(), {machine, "localhost", "127.0.0.1", "::1"});
  MUSTER_ASSIGN_OR_RETURN(const auto made, coordinator::MakeCertificates(hosts));
  std::map<std::string, std::string> files = {
      {"ca.crt", made.authority},           {"coordinator.crt", made.server.certificate},
      {"coordinator.key", made.server.key}, {"client.crt", made.client.certificate},
      {"client.key", made.client.key},      {"tokens", "# TOKEN ROLE [WORLD,...]\n"}};
  for (const std::string role : {"admin", "worker", "member", "viewer"}) {
    const std::string token = NewToken();
    files[role + ".token"] = token + "\n";
    absl::StrAppendFormat(&files["tokens"], "%s %s\n", token, role);
  }
  return files;
}

}  // namespace

absl::Status RunCredentials(const CredentialsArguments& arguments) {
  if (arguments.folder.empty() || Printable(arguments.folder) != arguments.folder) {
    return InvalidArgument("'%s' is not a printable name for a folder", arguments.folder);
  }
  MUSTER_ASSIGN_OR_RETURN(const auto files, MakeFiles(arguments.hosts));
  if (mkdir(arguments.folder.c_str(), S_IRWXU) != 0 && errno != EEXIST) {
    return absl::ErrnoToStatus(errno, "cannot make " + arguments.folder);
  }
  const fs::path folder = fs::canonical(arguments.folder);
  if (!fs::is_directory(folder) || !fs::is_empty(folder)) {
    return InvalidArgument("%s is not a new or empty folder", arguments.folder);
  }
  for (const auto& [name, contents] : files) {
    MUSTER_RETURN_IF_ERROR(CreateSecretFile(folder / name, contents));
  }
  std::cout << absl::StrReplaceAll(kUsage, {{"DIR", QuoteForShell(folder)}});
  return absl::OkStatus();
}

}  // namespace muster
