#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <absl/status/statusor.h>
#include <absl/time/time.h>

namespace muster {

class WorldState;

// The keys and values, both byte strings, that a world's members share. Each call is atomic, and
// takes effect once even if the connection breaks under it. A cheap handle, and thread-safe.
//
// INVALID_ARGUMENT: a key over 4 KiB, or a value over 1 MiB. RESOURCE_EXHAUSTED: 256 MiB in all.
class Store {
 public:
  struct Comparison {
    bool was_set = false;
    // What the key holds after the call.
    std::optional<std::string> value;
  };

  explicit Store(std::weak_ptr<WorldState> world) : world_(std::move(world)) {}

  absl::Status Set(std::string_view key, std::string_view value) const;
  // Waits until the key has a value, by default up to the world's timeout. Else DEADLINE_EXCEEDED.
  absl::StatusOr<std::string> Get(std::string_view key,
                                  std::optional<absl::Duration> timeout = {}) const;
  // Does not wait for a value.
  absl::StatusOr<std::optional<std::string>> TryGet(std::string_view key) const;
  // Returns the sum, which the key then holds in decimal. No value counts as 0.
  absl::StatusOr<int64_t> Add(std::string_view key, int64_t amount) const;
  // Sets the key if it holds `expected`, where std::nullopt means no value.
  absl::StatusOr<Comparison> CompareAndSet(std::string_view key,
                                           std::optional<std::string_view> expected,
                                           std::string_view value) const;
  // Returns whether the key had a value.
  absl::StatusOr<bool> Delete(std::string_view key) const;
  // The number of keys.
  absl::StatusOr<int64_t> Count() const;

 private:
  std::weak_ptr<WorldState> world_;
};

}  // namespace muster
