#pragma once

#include <cerrno>
#include <cstdint>
#include <span>
#include <string>

#include <absl/status/status.h>

namespace muster {

inline absl::Status CannotRead(const std::string& path, int error = errno) {
  return absl::ErrnoToStatus(error, "cannot read " + path);
}

// Fills `bytes` from `offset` of an open file. OUT_OF_RANGE if the file ends first.
absl::Status ReadExactly(int descriptor, int64_t offset, std::span<char> bytes,
                         const std::string& path);

}  // namespace muster
