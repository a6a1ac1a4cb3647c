#include "common/secrets.h"

#include <fcntl.h>
#include <pwd.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <random>

#include <absl/cleanup/cleanup.h>
#include <absl/strings/ascii.h>

#include "common/status.h"
#include "common/utf8.h"

namespace muster {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kTokenPrefix = "muster_";
constexpr size_t kTokenDigits = 64;

absl::Status CannotRead(const std::string& path) {
  return absl::InvalidArgumentError(absl::ErrnoToStatus(errno, "cannot read " + path).message());
}

absl::Status CannotWrite(const std::string& path) {
  return absl::ErrnoToStatus(errno, "cannot write " + path);
}

bool WriteAll(const FileDescriptor& file, std::string_view bytes) {
  return file.valid() && write(file.get(), bytes.data(), bytes.size()) == std::ssize(bytes);
}

fs::path HomeFolder() {
  if (const char* home = std::getenv("HOME"); home != nullptr && *home != '\0') return home;
  std::array<char, 4096> strings;
  passwd entry;
  passwd* found = nullptr;
  getpwuid_r(geteuid(), &entry, strings.data(), strings.size(), &found);
  return found != nullptr ? found->pw_dir : "/";
}

}  // namespace

std::string NewToken() {
  std::random_device source("/dev/urandom");
  std::string token(kTokenPrefix);
  for (size_t digits = 0; digits < kTokenDigits; digits += 8) {
    absl::StrAppendFormat(&token, "%08x", source());
  }
  return token;
}

absl::Status CheckToken(std::string_view token) {
  constexpr size_t kMinLength = 16;
  constexpr size_t kMaxLength = 512;
  if (token.size() < kMinLength || token.size() > kMaxLength ||
      !std::ranges::all_of(token, absl::ascii_isgraph)) {
    return InvalidArgument("a token is one word of %d to %d ASCII characters", kMinLength,
                           kMaxLength);
  }
  return absl::OkStatus();
}

bool HoldsSecret(std::string_view text) {
  for (size_t at = 0; (at = text.find(kTokenPrefix, at)) != text.npos;) {
    at += kTokenPrefix.size();
    const std::string_view digits = text.substr(at, kTokenDigits);
    if (digits.size() == kTokenDigits && std::ranges::all_of(digits, absl::ascii_isxdigit)) {
      return true;
    }
  }
  return text.find("PRIVATE KEY-----") != text.npos;
}

absl::StatusOr<std::string> ReadCredentialFile(const std::string& path) {
  constexpr off_t kMaxBytes = 1 << 20;
  const FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat info;
  if (!file.valid() || fstat(file.get(), &info) != 0) return CannotRead(path);
  if (!S_ISREG(info.st_mode) || info.st_size > kMaxBytes) {
    return InvalidArgument("%s is not a regular file of up to 1 MiB", path);
  }
  std::string text(info.st_size, '\0');
  const ssize_t size = read(file.get(), text.data(), text.size());
  if (size < 0) return CannotRead(path);
  text.resize(size);
  return std::string(WithoutByteOrderMark(text));
}

absl::StatusOr<std::string> ReadToken(const std::string& path) {
  MUSTER_ASSIGN_OR_RETURN(std::string token, ReadCredentialFile(path));
  absl::StripAsciiWhitespace(&token);
  MUSTER_RETURN_IF_ERROR(Annotate(CheckToken(token), path));
  return token;
}

absl::Status CreateSecretFile(const std::string& path, std::string_view contents) {
  std::string temporary = path + ".XXXXXX";
  const FileDescriptor file(mkostemp(temporary.data(), O_CLOEXEC));
  if (!file.valid()) return CannotWrite(path);
  const absl::Cleanup remove = [&] { unlink(temporary.c_str()); };
  // Unlike a rename, a link leaves alone a file that another process has just made.
  if (!WriteAll(file, contents) || fsync(file.get()) != 0 ||
      link(temporary.c_str(), path.c_str()) != 0) {
    return CannotWrite(path);
  }
  return absl::OkStatus();
}

std::string OwnTokenPath() {
  const char* folder = std::getenv("MUSTER_HOME");
  return (folder != nullptr && *folder != '\0' ? folder : HomeFolder() / ".muster") / "token";
}

absl::StatusOr<std::string> ReadOwnToken() {
  const std::string path = OwnTokenPath();
  struct stat info;
  if (stat(path.c_str(), &info) != 0) return "";
  if (info.st_uid != geteuid() || (info.st_mode & (S_IRWXG | S_IRWXO)) != 0) {
    return Error(absl::StatusCode::kFailedPrecondition,
                 "%s is open to other users: delete it, and start the coordinator again", path);
  }
  return ReadToken(path);
}

absl::Status MakeOwnToken() {
  MUSTER_ASSIGN_OR_RETURN(const std::string existing, ReadOwnToken());
  if (!existing.empty()) return absl::OkStatus();
  const fs::path path = OwnTokenPath();
  if (mkdir(path.parent_path().c_str(), S_IRWXU) != 0 && errno != EEXIST) return CannotWrite(path);
  const absl::Status created = CreateSecretFile(path, NewToken() + "\n");
  return absl::IsAlreadyExists(created) ? ReadOwnToken().status() : created;
}

absl::StatusOr<TransientToken> TransientToken::Create() {
  TransientToken token;
  token.file_ = FileDescriptor(memfd_create("muster-token", MFD_CLOEXEC));
  if (!WriteAll(token.file_, NewToken())) return CannotWrite("a token to memory");
  token.path_ = fs::canonical("/proc/self/fd") / std::to_string(token.file_.get());
  return token;
}

}  // namespace muster
