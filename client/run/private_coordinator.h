// The coordinator that `muster run` starts for a single node. It has no workers, so a job that
// reached it through an inherited MUSTER_COORDINATOR would wait for ever.
#pragma once

#include <cstdlib>
#include <string_view>

namespace muster {

// Holds its address in the launcher's processes.
inline constexpr char kPrivateCoordinatorVariable[] = "MUSTER_PRIVATE_COORDINATOR";

// Removes MUSTER_COORDINATOR if it names that coordinator. Call it before any thread starts.
inline void ForgetPrivateCoordinator() {
  const char* const own = std::getenv(kPrivateCoordinatorVariable);
  const char* const inherited = std::getenv("MUSTER_COORDINATOR");
  if (own != nullptr && inherited != nullptr && std::string_view(own) == inherited) {
    unsetenv("MUSTER_COORDINATOR");
  }
}

}  // namespace muster
