#pragma once

#include <string>

#include <CLI/CLI.hpp>

namespace muster {

inline void AddLogFormatOption(CLI::App& app, std::string& format) {
  app.add_option("--log-format", format, "json writes an object on each line")
      ->check(CLI::IsMember({"text", "json"}))
      ->capture_default_str()
      ->envname("MUSTER_LOG_FORMAT");
}

}  // namespace muster
