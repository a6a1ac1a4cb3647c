#pragma once

#include <functional>
#include <thread>

#include <absl/status/statusor.h>

namespace muster::run {

// Catches the signals that a launcher passes on, and calls `on_signal` for each on the thread that
// it returns. Once for a process.
absl::StatusOr<std::jthread> CatchSignals(std::function<void(int signal)> on_signal);

}  // namespace muster::run
