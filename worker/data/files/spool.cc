#include "worker/data/files/spool.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <utility>

#include "common/status.h"
#include "worker/data/files/read_exactly.h"

namespace muster {
namespace {

absl::Status CannotWrite(const std::string& folder, int error = errno) {
  return absl::ErrnoToStatus(error, "cannot write its contents to " + folder + " (see TMPDIR)");
}

}  // namespace

absl::StatusOr<int64_t> Spool::Append(std::span<const char> bytes) {
  MUSTER_ASSIGN_OR_RETURN(const int64_t offset, Reserve(std::ssize(bytes)));
  for (size_t done = 0; done < bytes.size();) {
    const ssize_t count = pwrite(file_.get(), &bytes[done], bytes.size() - done, offset + done);
    if (count < 0 && errno != EINTR) return CannotWrite(folder_);
    if (count > 0) done += count;
  }
  return offset;
}

absl::Status Spool::Read(int64_t offset, std::span<char> bytes) const {
  return ReadExactly(file_.get(), offset, bytes, "a temporary file in " + folder_);
}

absl::StatusOr<int64_t> Spool::Reserve(int64_t size) {
  const std::lock_guard lock(mutex_);
  if (!file_.valid()) {
    const char* const folder = std::getenv("TMPDIR");
    folder_ = folder && *folder ? folder : "/tmp";
    std::string path = folder_ + "/muster-XXXXXX";
    file_ = FileDescriptor(mkostemp(path.data(), O_CLOEXEC));
    if (!file_.valid()) return CannotWrite(folder_);
    unlink(path.c_str());
  }
  return std::exchange(size_, size_ + size);
}

}  // namespace muster
