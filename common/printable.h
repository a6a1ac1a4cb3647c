#pragma once

#include <string>
#include <string_view>

namespace muster {

// `text` with control characters, and bytes that are not UTF-8, written as \xNN. The result is safe
// on a terminal, in a log line and in a protocol buffer's string.
std::string Printable(std::string_view text);

}  // namespace muster
