#include "common/data_roots.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdlib>

#include <absl/strings/str_join.h>

#include "common/object_path.h"
#include "common/secrets.h"
#include "common/status.h"

namespace muster {
namespace {

namespace fs = std::filesystem;

// Where other programs keep their secrets. A worker may well be started in a home folder.
constexpr auto kSecretPlaces = std::to_array<std::string_view>(
    {".aws", ".azure", ".config", ".docker", ".env", ".git-credentials", ".gnupg", ".kube",
     ".muster", ".netrc", ".pgpass", ".pypirc", ".ssh"});

// These name the files from which the AWS SDK takes the worker's own credentials.
constexpr std::array kAwsFileVariables = {"AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE",
                                          "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE",
                                          "AWS_WEB_IDENTITY_TOKEN_FILE"};

constexpr size_t kInspectedBytes = 4096;

absl::Status CannotRead(const std::string& path, int error = errno) {
  return absl::ErrnoToStatus(error, "cannot read " + path);
}

absl::Status IsCredential(const std::string& path) {
  return InvalidArgument("%s may hold credentials, so no job can read it", path);
}

FileDescriptor OpenPath(const fs::path& path) {
  return FileDescriptor(open(path.c_str(), O_PATH | O_CLOEXEC));
}

// Empty on failure.
fs::path RealPath(const FileDescriptor& file) {
  std::error_code ignored;
  return fs::read_symlink(PathOf(file), ignored);
}

// Follows links for as much of the path as can be reached.
fs::path RealPath(const fs::path& path) {
  fs::path rest;
  for (fs::path start = fs::absolute(path);; start = start.parent_path()) {
    if (const FileDescriptor file = OpenPath(start); file.valid()) {
      return rest.empty() ? RealPath(file) : (RealPath(file) / rest).lexically_normal();
    }
    if (!start.has_relative_path()) return {};
    rest = rest.empty() ? start.filename() : start.filename() / rest;
  }
}

// Nothing if there are many, as when each file is allowed on its own.
std::string Named(const std::set<fs::path>& roots) {
  constexpr size_t kMostNamed = 4;
  if (roots.empty() || roots.size() > kMostNamed) return "";
  const std::vector<std::string> names(roots.begin(), roots.end());
  return " (" + absl::StrJoin(names, ", ") + ")";
}

}  // namespace

std::string PathOf(const FileDescriptor& file) {
  return "/proc/self/fd/" + std::to_string(file.get());
}

DataRoots::DataRoots(const std::vector<std::string>& paths, const Credentials& credentials)
    : confined_(true),
      credential_files_{OwnTokenPath(), credentials.token_file, credentials.tls_ca,
                        credentials.tls_cert, credentials.tls_key} {
  for (const std::string& path : paths) {
    if (!IsUrl(path)) {
      roots_.insert(RealPath(path));
    } else if (const absl::StatusOr<std::string> object = ParseObjectPath(path); object.ok()) {
      roots_.insert(*object);
    }
  }
  for (const char* variable : kAwsFileVariables) {
    if (const char* path = std::getenv(variable)) credential_files_.emplace_back(path);
  }
  std::erase(credential_files_, "");
}

const DataRoots& DataRoots::Anywhere() {
  static const DataRoots anywhere;
  return anywhere;
}

absl::Status DataRoots::CheckReal(const fs::path& real, const std::string& path) const {
  // A link by such a name marks what it points to.
  bool secret = std::ranges::count(kSecretPlaces, fs::path(path).filename().string()) > 0;
  // Ends before "/", which is never a root.
  for (fs::path step = real; step.has_relative_path(); step = step.parent_path()) {
    if (roots_.contains(step)) return secret ? IsCredential(path) : absl::OkStatus();
    secret |= std::ranges::count(kSecretPlaces, step.filename().string()) > 0;
  }
  return InvalidArgument("%s is outside the worker's --data-root%s", path, Named(roots_));
}

absl::Status DataRoots::Check(const std::string& path) const {
  if (!confined_) return absl::OkStatus();
  if (IsUrl(path)) {
    MUSTER_ASSIGN_OR_RETURN(const std::string object, ParseObjectPath(path));
    return CheckReal(object, path);
  }
  if (path.empty() || path.size() >= PATH_MAX || path.find('\0') != path.npos) {
    return InvalidArgument("a path has 1 to %d bytes, and none is zero", PATH_MAX - 1);
  }
  return CheckReal(RealPath(path), path);
}

absl::Status DataRoots::CheckStart(const std::string& path, std::string_view start) const {
  const bool refused = confined_ && HoldsSecret(start.substr(0, kInspectedBytes));
  return refused ? IsCredential(path) : absl::OkStatus();
}

absl::StatusOr<FileDescriptor> DataRoots::Locate(const std::string& path) const {
  FileDescriptor file = OpenPath(path);
  if (!file.valid()) {
    const int error = errno;
    MUSTER_RETURN_IF_ERROR(Check(path));
    return CannotRead(path, error);
  }
  if (confined_) MUSTER_RETURN_IF_ERROR(CheckReal(RealPath(file), path));
  return file;
}

absl::StatusOr<FileDescriptor> DataRoots::Open(const std::string& path) const {
  MUSTER_ASSIGN_OR_RETURN(const FileDescriptor located, Locate(path));
  const std::string handle = PathOf(located);
  std::error_code ignored;
  if (!fs::is_regular_file(handle, ignored)) return InvalidArgument("%s is not a file", path);
  FileDescriptor file(open(handle.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.valid()) return CannotRead(path);
  if (!confined_) return file;

  for (const std::string& credential : credential_files_) {
    if (fs::equivalent(handle, credential, ignored)) return IsCredential(path);
  }
  std::array<char, kInspectedBytes> start;
  const ssize_t size = pread(file.get(), start.data(), start.size(), 0);
  if (size < 0) return CannotRead(path);
  MUSTER_RETURN_IF_ERROR(CheckStart(path, std::string_view(start.data(), size)));
  return file;
}

}  // namespace muster
