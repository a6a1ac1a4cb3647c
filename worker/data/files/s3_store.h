// Requests to S3, through Arrow. The endpoint and the credentials come from this process's
// environment alone. Paths are as ParseObjectPath returns them. Thread-safe.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include "worker/data/arrow/interface.h"

namespace muster::s3 {

// How many requests to keep in flight. Each mostly waits.
inline constexpr int kParallelRequests = 16;

// One version of an object.
struct Object {
  std::string path;
  int64_t size = 0;
  std::string tag;  // Changes with the contents.
  absl::Time modified;
};

// NOT_FOUND if there is no such object.
absl::StatusOr<Object> Describe(const std::string& path);

struct Entry {
  std::string path;
  bool is_folder = false;
};

// What lies directly under a prefix, in bytewise order. Empty if nothing does.
absl::StatusOr<std::vector<Entry>> List(const std::string& folder);

// Fills `bytes` from `offset`. OUT_OF_RANGE if the object is no longer that version.
absl::Status Read(const Object& object, int64_t offset, std::span<char> bytes);

// An object that appears whole or not at all. Its calls are those of AtomicFile.
class Upload {
 public:
  static absl::StatusOr<Upload> Create(const std::string& path);

  absl::Status Append(std::string_view bytes);
  absl::Status Commit();

 private:
  Upload(std::string path, std::unique_ptr<arrow_module::ObjectWriter> writer)
      : path_(std::move(path)), writer_(std::move(writer)) {}

  std::string path_;
  std::unique_ptr<arrow_module::ObjectWriter> writer_;
};

}  // namespace muster::s3
