// `completion`.
#pragma once

#include <CLI/CLI.hpp>

#include "client/cli/options.h"

namespace muster {

inline void AddCompletion(CLI::App& /*muster*/, Action& /*action*/) {}

}  // namespace muster
