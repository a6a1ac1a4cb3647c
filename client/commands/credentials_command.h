// `muster credentials`.
#pragma once

#include <string>
#include <vector>

#include <absl/status/status.h>

namespace muster {

struct CredentialsArguments {
  std::string folder;
  std::vector<std::string> hosts;  // Besides this machine's name and loopback.
};

// Writes a starter set of certificates and tokens. Replaces no file.
absl::Status RunCredentials(const CredentialsArguments& arguments);

}  // namespace muster
