#include "worker/comm/opening.h"

#include <chrono>
#include <future>
#include <utility>

#include "common/status.h"
#include "worker/comm/relayed_error.h"

namespace muster {
namespace {

// The status code in one byte, then the value or the message.
std::string Encode(const absl::StatusOr<std::string>& result) {
  return static_cast<char>(result.status().code()) +
         (result.ok() ? *result : std::string(result.status().message()));
}

absl::StatusOr<std::string> Decode(const std::string& encoded, int rank, int own_rank) {
  if (encoded.empty()) return InvalidArgument("rank %d opened a different backend", rank);
  const auto code = static_cast<absl::StatusCode>(encoded.front());
  if (code == absl::StatusCode::kOk) return encoded.substr(1);
  const absl::Status error = Error(code, "rank %d: %s", rank, encoded.substr(1));
  return rank == own_rank ? error : Relayed(error);
}

}  // namespace

absl::StatusOr<std::vector<std::string>> AllGatherResults(
    Rendezvous& rendezvous, const absl::StatusOr<std::string>& result) {
  MUSTER_ASSIGN_OR_RETURN(std::vector<std::string> values, rendezvous.AllGather(Encode(result)));
  for (int rank = 0; rank < std::ssize(values); ++rank) {
    MUSTER_ASSIGN_OR_RETURN(values[rank], Decode(values[rank], rank, rendezvous.rank()));
  }
  return values;
}

absl::StatusOr<std::string> BroadcastResult(Rendezvous& rendezvous,
                                            const absl::StatusOr<std::string>& result) {
  MUSTER_ASSIGN_OR_RETURN(const std::string encoded, rendezvous.Broadcast(Encode(result)));
  return Decode(encoded, 0, rendezvous.rank());
}

absl::Status RunWatched(const Rendezvous& rendezvous, absl::Duration timeout,
                        const std::function<absl::Status()>& work,
                        const std::function<void()>& interrupt) {
  const auto start = std::chrono::steady_clock::now();
  std::future<absl::Status> result = std::async(std::launch::async, work);
  while (result.wait_for(std::chrono::milliseconds(10)) != std::future_status::ready) {
    absl::Status reason = rendezvous.status();
    if (reason.ok() && absl::FromChrono(std::chrono::steady_clock::now() - start) > timeout) {
      reason = Error(absl::StatusCode::kDeadlineExceeded, "the group did not connect within %s",
                     absl::FormatDuration(timeout));
    }
    if (reason.ok()) continue;
    interrupt();
    result.wait();
    return reason;
  }
  return result.get();
}

}  // namespace muster
