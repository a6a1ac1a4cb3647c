#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <string>

#include <absl/status/statusor.h>

#include "common/file_descriptor.h"

namespace muster {

// A nameless file in TMPDIR, made when first needed, that any number of inputs share. It holds what
// would be costly to get again. Thread-safe.
class Spool {
 public:
  // Returns where the bytes start.
  absl::StatusOr<int64_t> Append(std::span<const char> bytes);
  absl::Status Read(int64_t offset, std::span<char> bytes) const;

 private:
  absl::StatusOr<int64_t> Reserve(int64_t size);

  std::mutex mutex_;
  std::string folder_;
  FileDescriptor file_;
  int64_t size_ = 0;
};

inline std::shared_ptr<Spool> MakeSpool() { return std::make_shared<Spool>(); }

}  // namespace muster
