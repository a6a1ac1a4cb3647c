// The names of LightGBM's parameters, and what Muster makes of each.
#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>

#include <absl/status/statusor.h>

namespace muster {

struct ParamName {
  enum class Use {
    kTraining,     // A field of TrainParams.
    kJob,          // Says what to read, write or run on. The command takes these out.
    kNoEffect,     // Chooses how LightGBM computes, and cannot change what Muster gives.
    kUnsupported,  // Accepted only as `off`.
  };

  std::string_view names;  // The main one and then its aliases, with spaces between.
  Use use = Use::kTraining;
  std::string_view off = {};

  std::string_view main() const { return names.substr(0, names.find(' ')); }
};

// An unknown name is INVALID_ARGUMENT, with the nearest known one if any is near.
absl::StatusOr<ParamName> FindParam(std::string_view name);

// Adds a value under its main name. One that disagrees with an earlier one is INVALID_ARGUMENT.
absl::Status AddParam(std::map<std::string, std::string>& params, std::string_view name,
                      const std::string& value);

// The index of the entry that lists `name`, among entries of names with spaces between. `kind` says
// what they are names of, for the error.
absl::StatusOr<size_t> FindName(std::span<const std::string_view> entries, std::string_view kind,
                                std::string_view name);

}  // namespace muster
