// When ranks share an error, so that none waits for a deadline, all get the same code and message.
// A mark that Annotate keeps tells apart those that have only heard of it.
#pragma once

#include <absl/status/status.h>
#include <absl/strings/cord.h>

namespace muster {

inline constexpr char kRelayedMark[] = "muster/relayed";

// The error, as one that arose on another rank.
inline absl::Status Relayed(absl::Status error) {
  error.SetPayload(kRelayedMark, absl::Cord());
  return error;
}

inline bool IsRelayed(const absl::Status& error) {
  return error.GetPayload(kRelayedMark).has_value();
}

}  // namespace muster
