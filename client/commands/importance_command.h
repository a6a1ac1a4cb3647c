// muster importance.
#pragma once

#include <string>

#include <absl/status/status.h>

namespace muster {

struct ImportanceArguments {
  std::string model;
  bool json = false;
};

// Prints each feature's number of splits and their gain, from the highest gain down.
absl::Status RunImportance(const ImportanceArguments& arguments);

}  // namespace muster
