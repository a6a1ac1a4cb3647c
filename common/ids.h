// Identifiers: drawn at random, or chosen by users.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <absl/status/status.h>

namespace muster {

// Tells one run of a member's process from every other. Never zero.
using Incarnation = uint64_t;

// 64 bits from the system's source of randomness, never all zero.
uint64_t RandomId();

// Random, so that an id never means two jobs, even to a coordinator that has lost its state.
std::string NewJobId();

// A name has 1 to 128 ASCII letters, digits and characters of "._-". `what` is for the message.
absl::Status CheckName(std::string_view what, std::string_view name);

}  // namespace muster
