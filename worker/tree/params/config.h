#pragma once

#include <map>
#include <string>
#include <string_view>

#include <absl/status/statusor.h>

namespace muster {

// The `name = value` lines of a LightGBM configuration file, under their main names. `#` starts a
// comment. An error names `path` and the line.
absl::StatusOr<std::map<std::string, std::string>> ParseConfig(std::string_view text,
                                                               const std::string& path);

}  // namespace muster
