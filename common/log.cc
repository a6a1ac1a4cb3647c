#include "common/log.h"

#include <memory>
#include <string>

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include "common/printable.h"

namespace muster {
namespace {

std::unique_ptr<spdlog::logger> logger;

}  // namespace

void StartLog(std::string_view source) {
  logger = std::make_unique<spdlog::logger>(std::string(source),
                                            std::make_shared<spdlog::sinks::stderr_sink_mt>());
  logger->set_pattern("%Y-%m-%d %H:%M:%S.%e %n[%P]: %v");
}

void WriteLog(std::string_view line) {
  if (logger) logger->info(Printable(line));
}

}  // namespace muster
