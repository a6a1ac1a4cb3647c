#include "common/log.h"

#include <memory>
#include <string>

#include <absl/strings/str_replace.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include "common/printable.h"

namespace muster {
namespace {

std::unique_ptr<spdlog::logger> logger;
bool in_json = false;

}  // namespace

void StartLog(std::string_view source, std::string_view format, std::FILE* output) {
  using Sink = spdlog::sinks::stdout_sink_base<spdlog::details::console_mutex>;
  logger = std::make_unique<spdlog::logger>(std::string(source), std::make_shared<Sink>(output));
  in_json = format == "json";
  if (in_json) {
    logger->set_pattern(R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","source":"%n","pid":%P,"message":"%v"})",
                        spdlog::pattern_time_type::utc);
  } else {
    logger->set_pattern("%Y-%m-%d %H:%M:%S.%e %n[%P]: %v");
  }
}

bool LogsJson() { return in_json; }

void WriteLog(std::string_view line) {
  if (!logger) return;
  std::string text = Printable(line);
  // Printable text is UTF-8 with no control character, which leaves JSON two to escape.
  if (in_json) absl::StrReplaceAll({{"\\", "\\\\"}, {"\"", "\\\""}}, &text);
  logger->info(text);
}

}  // namespace muster
