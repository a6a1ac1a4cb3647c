#include "common/ids.h"

#include <algorithm>
#include <random>

#include <absl/strings/ascii.h>

#include "common/status.h"

namespace muster {

uint64_t RandomId() {
  std::random_device source;
  return std::uniform_int_distribution<uint64_t>(1)(source);
}

std::string NewJobId() { return absl::StrFormat("%012x", RandomId() >> 16); }

absl::Status CheckName(std::string_view what, std::string_view name) {
  constexpr size_t kMaxLength = 128;
  const auto allowed = [](char c) {
    return absl::ascii_isalnum(c) || c == '.' || c == '_' || c == '-';
  };
  if (name.empty() || name.size() > kMaxLength || !std::ranges::all_of(name, allowed)) {
    return InvalidArgument("%s '%s' must be 1 to %d letters, digits, '.', '_' or '-'", what,
                           name.substr(0, kMaxLength), kMaxLength);
  }
  return absl::OkStatus();
}

}  // namespace muster
