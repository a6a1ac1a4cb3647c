#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include <absl/status/statusor.h>

namespace muster {
namespace v1 {
class StoreRequest;
}

// The contents of a world's key-value store, on the coordinator or in a world of one.
class KeyValues {
 public:
  static constexpr size_t kMaxKeyBytes = 4096;
  static constexpr size_t kMaxValueBytes = 1 << 20;
  // Over all keys and values, with kBytesPerEntry more for each pair.
  static constexpr size_t kMaxBytes = 256 << 20;
  static constexpr size_t kBytesPerEntry = 128;

  struct Outcome {
    std::vector<std::string> reply;  // As member.proto describes it.
    bool changed = false;
  };

  // Never waits: a get finds the key or does not.
  absl::StatusOr<Outcome> Apply(const v1::StoreRequest& request);
  // Null if the key has no value.
  const std::string* Find(const std::string& key) const;

 private:
  absl::StatusOr<Outcome> Add(const std::string& key, int64_t amount);
  absl::StatusOr<Outcome> CompareAndSet(const v1::StoreRequest& request);
  absl::StatusOr<Outcome> Set(const std::string& key, const std::string& value,
                              std::vector<std::string> reply);
  Outcome Delete(const std::string& key);

  std::unordered_map<std::string, std::string> values_;
  size_t bytes_ = 0;
};

// How long a get may wait for its key.
std::chrono::milliseconds WaitOf(const v1::StoreRequest& request);

}  // namespace muster
