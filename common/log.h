// A daemon's log, on standard error. Silent until started, so that libraries can write to it.
#pragma once

#include <cstdio>
#include <string_view>

#include <absl/strings/str_format.h>

namespace muster {

// Call before starting threads. `source` is shown on every line. `format` is "text" or "json".
// `output` must stay open for as long as the process lives.
void StartLog(std::string_view source, std::string_view format = "text",
              std::FILE* output = stderr);

// Whether anything else on standard error would spoil the log.
bool LogsJson();

void WriteLog(std::string_view line);

template <typename... Args>
void Log(const absl::FormatSpec<Args...>& format, const Args&... args) {
  WriteLog(absl::StrFormat(format, args...));
}

}  // namespace muster
