#include "common/atomic_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <optional>
#include <random>
#include <utility>

#include <absl/strings/numbers.h>

#include "common/status.h"

namespace muster {
namespace {

namespace fs = std::filesystem;

absl::Status CannotWrite(const std::string& path, int error = errno) {
  return absl::ErrnoToStatus(error, "cannot write " + path);
}

struct Destination {
  fs::path path;                  // With links followed.
  std::optional<int> descriptor;  // Set if the path names one of this process's open files.
  std::optional<mode_t> mode;     // Set if the file exists.

  bool replaceable() const { return !descriptor && (!mode || S_ISREG(*mode)); }
};

absl::StatusOr<Destination> Resolve(const std::string& path) {
  if (path.empty()) return InvalidArgument("the output's path is empty");
  Destination destination{.path = path};
  if (struct stat info; stat(path.c_str(), &info) == 0) {
    if (S_ISDIR(info.st_mode)) return CannotWrite(path, EISDIR);
    destination.mode = info.st_mode;
  } else if (errno != ENOENT) {
    return CannotWrite(path);
  }
  // One link at a time, because the last may dangle or stand for a descriptor.
  std::error_code error;
  while (fs::is_symlink(destination.path, error)) {
    const fs::path folder = destination.path.parent_path();
    if (int descriptor = 0; fs::equivalent(folder, "/proc/self/fd", error) &&
                            absl::SimpleAtoi(destination.path.filename().string(), &descriptor)) {
      destination.descriptor = descriptor;
      return destination;
    }
    destination.path = folder / fs::read_symlink(destination.path, error);
    if (error) return CannotWrite(path, error.value());
  }
  if (destination.mode && access(path.c_str(), W_OK) != 0) return CannotWrite(path);
  return destination;
}

}  // namespace

absl::StatusOr<AtomicFile> AtomicFile::Create(const std::string& path) {
  MUSTER_ASSIGN_OR_RETURN(const Destination destination, Resolve(path));
  if (!destination.replaceable()) {
    const int descriptor = destination.descriptor
                               ? fcntl(*destination.descriptor, F_DUPFD_CLOEXEC, 0)
                               : open(path.c_str(), O_WRONLY | O_CLOEXEC);
    if (descriptor < 0) return CannotWrite(path);
    return AtomicFile(path, descriptor);
  }

  std::random_device random;
  const fs::path temporary =
      destination.path.parent_path() / absl::StrFormat(".muster-%08x%08x.tmp", random(), random());
  const mode_t permissions = destination.mode.value_or(0666) & 0777;
  const int descriptor =
      open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, permissions);
  if (descriptor < 0) return CannotWrite(path);
  AtomicFile file(path, descriptor);
  file.temporary_ = temporary;
  file.target_ = destination.path;
  // The umask is for new files only.
  if (destination.mode && fchmod(descriptor, permissions) != 0) return CannotWrite(path);
  return file;
}

AtomicFile::AtomicFile(std::string path, int descriptor)
    : path_(std::move(path)), descriptor_(descriptor) {}

AtomicFile::AtomicFile(AtomicFile&& other) noexcept
    : path_(std::move(other.path_)),
      descriptor_(std::exchange(other.descriptor_, -1)),
      temporary_(std::exchange(other.temporary_, {})),
      target_(std::move(other.target_)) {}

AtomicFile::~AtomicFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

absl::Status AtomicFile::Append(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return CannotWrite(path_);
    if (written > 0) bytes.remove_prefix(written);
  }
  return absl::OkStatus();
}

absl::Status AtomicFile::Commit() {
  const bool replacing = !temporary_.empty();
  if (replacing && fsync(descriptor_) != 0) return CannotWrite(path_);
  if (close(std::exchange(descriptor_, -1)) != 0) return CannotWrite(path_);
  if (replacing && rename(temporary_.c_str(), target_.c_str()) != 0) return CannotWrite(path_);
  temporary_.clear();
  return absl::OkStatus();
}

absl::Status CheckWritable(const std::string& path) {
  MUSTER_ASSIGN_OR_RETURN(const Destination destination, Resolve(path));
  // Opening and closing a pipe would end its reader's input.
  return destination.replaceable() ? AtomicFile::Create(path).status() : absl::OkStatus();
}

absl::Status WriteFileAtomically(const std::string& path, std::string_view contents) {
  MUSTER_ASSIGN_OR_RETURN(AtomicFile file, AtomicFile::Create(path));
  MUSTER_RETURN_IF_ERROR(file.Append(contents));
  return file.Commit();
}

}  // namespace muster
