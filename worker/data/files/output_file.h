// Results that go to a file or to an s3:// object, and appear whole or not at all.
#pragma once

#include <string>
#include <string_view>
#include <variant>

#include <absl/status/statusor.h>

#include "common/atomic_file.h"
#include "worker/data/files/s3_store.h"

namespace muster {

// Its calls are those of AtomicFile.
class OutputFile {
 public:
  static absl::StatusOr<OutputFile> Create(const std::string& path);
  // Fails as Create would, and changes nothing. For use before long work.
  static absl::Status Check(const std::string& path);

  absl::Status Append(std::string_view bytes);
  absl::Status Commit();

 private:
  using Target = std::variant<AtomicFile, s3::Upload>;

  explicit OutputFile(Target target) : target_(std::move(target)) {}

  Target target_;
};

// Whether writing to `output` would replace `input`.
bool WouldOverwrite(const std::string& output, const std::string& input);

}  // namespace muster
