#include "client/commands/coordinator_command.h"

#include <sys/resource.h>

#include <iostream>

#include "client/commands/stop_request.h"
#include "common/log.h"
#include "common/status.h"

namespace muster {
namespace {

// Each member takes a descriptor, and the usual soft limit is 1,024.
void AllowAllDescriptors() {
  rlimit limit = {};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

absl::Status RunCoordinator(const CoordinatorArguments& arguments) {
  StopRequest::Catch();
  StartLog("coordinator", arguments.log_format);
  AllowAllDescriptors();
  MUSTER_ASSIGN_OR_RETURN(const Address listen, ParseAddress(arguments.listen));
  std::optional<Address> http;
  if (!arguments.http.empty()) {
    MUSTER_ASSIGN_OR_RETURN(http, ParseAddress(arguments.http));
  }
  const std::chrono::duration<double> lease(arguments.lease_seconds);
  MUSTER_ASSIGN_OR_RETURN(
      const auto server,
      coordinator::Server::Start({.listen = listen,
                                  .http = http,
                                  .security = arguments.security,
                                  .state_folder = arguments.state,
                                  .lease = std::chrono::duration_cast<Duration>(lease)}));
  std::cout << "listening on " << server->address().ToString() << '\n';
  if (http) std::cout << "status page on " << server->page_url() << '\n';
  std::cout << std::flush;
  if (arguments.state.empty()) Log("without --state, jobs and models end with this process");
  StopRequest::Await();
  return absl::OkStatus();
}

}  // namespace muster
