// What `coordinator --http` serves. See docs/monitoring.md.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include <absl/status/statusor.h>

#include "common/clock.h"
#include "coordinator/http/http_server.h"
#include "coordinator/security/access.h"

namespace muster {
namespace monitor {
class Overview;
}  // namespace monitor

namespace coordinator {

class Coordinator;

// The page, its data and the metrics, for those who may read the status. For one thread, which
// need not be the coordinator's.
class Site {
 public:
  // With `only_name`, a request must be for that host, for localhost or for a numeric address.
  Site(Coordinator& coordinator, Tokens tokens, std::optional<std::string> only_name)
      : coordinator_(coordinator), tokens_(std::move(tokens)), only_name_(std::move(only_name)) {}

  HttpResponse operator()(const HttpRequest& request);

 private:
  absl::StatusOr<HttpResponse> Answer(const HttpRequest& request);
  absl::StatusOr<Grant> Admit(const std::string& authorization);
  std::shared_ptr<const monitor::Overview> OverviewFor(const Grant& grant);

  Coordinator& coordinator_;
  Tokens tokens_;
  std::optional<std::string> only_name_;
  Instant next_reload_;
  std::shared_ptr<const monitor::Overview> overview_;
  Instant overview_expiry_;
};

}  // namespace coordinator
}  // namespace muster
