#include "worker/data/files/read_exactly.h"

#include <unistd.h>

namespace muster {

absl::Status ReadExactly(int descriptor, int64_t offset, std::span<char> bytes,
                         const std::string& path) {
  for (size_t done = 0; done < bytes.size();) {
    const ssize_t count = pread(descriptor, &bytes[done], bytes.size() - done, offset + done);
    if (count == 0) return absl::OutOfRangeError(path + " ends early");
    if (count < 0 && errno != EINTR) return CannotRead(path);
    if (count > 0) done += count;
  }
  return absl::OkStatus();
}

}  // namespace muster
