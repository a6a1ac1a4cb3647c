// `run`.
#pragma once

#include <CLI/CLI.hpp>

#include "client/cli/options.h"

namespace muster {

inline void AddRun(CLI::App& /*muster*/, Action& /*action*/) {}

}  // namespace muster
