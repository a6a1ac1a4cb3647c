// A daemon's log, on standard error. Silent until started, so that libraries can write to it.
#pragma once

#include <string_view>

#include <absl/strings/str_format.h>

namespace muster {

// Call before starting threads. `source` is shown on every line. `format` is "text" or "json".
void StartLog(std::string_view source, std::string_view format = "text");

// Whether anything else on standard error would spoil the log.
bool LogsJson();

void WriteLog(std::string_view line);

template <typename... Args>
void Log(const absl::FormatSpec<Args...>& format, const Args&... args) {
  WriteLog(absl::StrFormat(format, args...));
}

}  // namespace muster
