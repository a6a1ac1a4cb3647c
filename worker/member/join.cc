#include "worker/member/join.h"

#include <cmath>
#include <cstdlib>
#include <utility>

#include <absl/strings/numbers.h>

#include "common/printable.h"
#include "common/status.h"
#include "worker/member/epoch_reports.h"
#include "worker/member/solo_session.h"

namespace muster {
namespace {

std::string Variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

absl::Status Complete(std::optional<int>& option, const char* variable) {
  const std::string text = Variable(variable);
  if (option || text.empty() || absl::SimpleAtoi(text, &option.emplace())) return absl::OkStatus();
  return InvalidArgument("%s: '%s' is not an integer", variable, Printable(text));
}

absl::Status Complete(std::optional<absl::Duration>& option, const char* variable) {
  const std::string text = Variable(variable);
  if (option || text.empty()) return absl::OkStatus();
  double seconds = 0;
  if (!absl::SimpleAtod(text, &seconds) || std::isnan(seconds)) {
    return InvalidArgument("%s: '%s' is not a number of seconds", variable, Printable(text));
  }
  option = absl::Seconds(seconds);
  return absl::OkStatus();
}

absl::Status CompleteFromEnvironment(JoinOptions& options) {
  for (const auto& [option, variable] : {std::pair{&options.coordinator, "MUSTER_COORDINATOR"},
                                         {&options.credentials.token_file, "MUSTER_TOKEN_FILE"},
                                         {&options.credentials.tls_ca, "MUSTER_TLS_CA"},
                                         {&options.credentials.tls_cert, "MUSTER_TLS_CERT"},
                                         {&options.credentials.tls_key, "MUSTER_TLS_KEY"},
                                         {&options.world, "MUSTER_WORLD"},
                                         {&options.zone, "MUSTER_ZONE"},
                                         {&options.rack, "MUSTER_RACK"},
                                         {&options.host, "MUSTER_HOST"},
                                         {&options.bind, "MUSTER_BIND"},
                                         {&options.nccl_library, "MUSTER_NCCL_LIBRARY"},
                                         {&options.host_backend, "MUSTER_HOST_BACKEND"},
                                         {&options.cuda_backend, "MUSTER_CUDA_BACKEND"}}) {
    if (option->empty()) *option = Variable(variable);
  }
  if (bool on = false; absl::SimpleAtob(Variable("MUSTER_INSECURE"), &on)) {
    options.credentials.insecure |= on;
  }
  MUSTER_RETURN_IF_ERROR(Complete(options.size, "MUSTER_WORLD_SIZE"));
  MUSTER_RETURN_IF_ERROR(Complete(options.min_size, "MUSTER_MIN_WORLD_SIZE"));
  MUSTER_RETURN_IF_ERROR(Complete(options.rank, "MUSTER_RANK"));
  MUSTER_RETURN_IF_ERROR(Complete(options.cuda_device, "MUSTER_CUDA_DEVICE"));
  return Complete(options.timeout, "MUSTER_TIMEOUT");
}

absl::StatusOr<MemberOptions> ToMemberOptions(const JoinOptions& options) {
  MemberOptions member = {.credentials = options.credentials,
                          .cuda_device = options.cuda_device,
                          .zone = options.zone,
                          .rack = options.rack,
                          .host = options.host,
                          .local_address = options.bind,
                          .host_backend = options.host_backend,
                          .cuda_backend = options.cuda_backend,
                          .backends = options.backends};
  if (!options.nccl_library.empty()) member.nccl_library = options.nccl_library;
  member.timeout = options.timeout.value_or(member.timeout);
  if (member.timeout <= absl::ZeroDuration())
    return InvalidArgument("the timeout must be positive");
  if (options.cuda_device.value_or(0) < 0) return InvalidArgument("the CUDA device is negative");
  if (!options.bind.empty()) MUSTER_RETURN_IF_ERROR(Annotate(CheckLocalHost(options.bind), "bind"));
  return member;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Session>> StartJoining(JoinOptions options) {
  MUSTER_RETURN_IF_ERROR(CompleteFromEnvironment(options));
  if (options.world.empty()) options.world = "default";
  MUSTER_RETURN_IF_ERROR(CheckName("the world name", options.world));
  MUSTER_ASSIGN_OR_RETURN(MemberOptions member, ToMemberOptions(options));
  if (options.coordinator.empty()) {
    // Otherwise each process of a launch that lacks the address would quietly work alone.
    if (options.size.value_or(1) != 1 || options.rank.value_or(0) != 0) {
      return InvalidArgument(
          "a world of more than one needs a coordinator: set MUSTER_COORDINATOR");
    }
    return OpenSoloSession(member, options.world);
  }

  if (!options.size) return InvalidArgument("the world needs a size: set MUSTER_WORLD_SIZE");
  MUSTER_ASSIGN_OR_RETURN(member.coordinator, ParseAddress(options.coordinator));
  MUSTER_RETURN_IF_ERROR(CheckCredentials(member.credentials, member.coordinator));
  v1::Registration role;
  role.mutable_join()->set_world(options.world);
  role.mutable_join()->set_size(*options.size);
  role.mutable_join()->set_min_size(options.min_size.value_or(0));
  if (options.rank) role.mutable_join()->set_rank(*options.rank);
  return Session::Open(member, std::move(role));
}

absl::Status StartRejoining(Session& session, Epoch& epoch) {
  epoch.End(absl::UnavailableError("this member has begun to rejoin"));
  return ReportReady(session, epoch, session.options().timeout);
}

}  // namespace muster
