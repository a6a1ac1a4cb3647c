// `--preload`: a Python command whose imports are done before its rank is known.
#pragma once

#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "common/process.h"

namespace muster::run {

// The descriptor from which such a process reads the rest of its variables, and so learns to go on.
inline constexpr int kGate = 4;

// Makes `python SCRIPT ...` or `python -m MODULE ...` import `modules` first, and wait at the gate.
absl::StatusOr<std::vector<std::string>> WithPreloading(const std::vector<std::string>& command,
                                                        const std::vector<std::string>& modules);

// What opens the gate, followed by the end of the stream.
std::string GateMessage(const Variables& variables);

}  // namespace muster::run
