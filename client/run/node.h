#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>

#include <absl/status/statusor.h>

#include "client/run/epoch_calls.h"
#include "client/run/node_options.h"
#include "client/run/ports.h"
#include "client/run/process_starter.h"
#include "client/run/rank_processes.h"
#include "client/run/roll_call.h"
#include "worker/member/session.h"

namespace muster::run {

// One node's launcher. It is a member of a world of nodes, and starts the command anew in each of
// that world's epochs, until all of its processes on all nodes have succeeded.
class Node {
 public:
  explicit Node(NodeOptions options) : options_(std::move(options)) {}

  // Leaves no process behind.
  absl::Status Run();
  // Passes a signal on, and ends Run unless it is a notice. Safe from any thread.
  void OnSignal(int signal);

 private:
  using Outcome = RankProcesses::Outcome;

  // These three return why the membership, the wait or the epoch has ended.
  absl::Status Attend();
  absl::StatusOr<std::shared_ptr<Epoch>> AwaitEpoch();
  absl::Status RunEpoch();

  absl::StatusOr<v1::NodeOffer> MakeOffer();
  absl::Status StartProcesses(const Plan& plan);
  absl::Status StopProcesses();
  // Waits for the epoch's end, and meanwhile reports on the processes and on `neighbour`.
  absl::Status Supervise(const v1::NodeOffer& neighbour);
  absl::Status ReportOutcome(const std::stop_token& call_off);
  EpochCalls calls() const { return {*session_, *epoch_}; }
  // Of the present processes, or empty.
  std::string OwnFailure() const;
  // Not OK once a signal has asked to stop.
  absl::Status StopRequest();

  const NodeOptions options_;

  // Only Run's thread changes the three pointers, so it reads them without the lock.
  std::mutex mutex_;
  std::condition_variable stop_requested_;
  absl::Status stop_request_;
  std::unique_ptr<Session> session_;
  std::shared_ptr<Epoch> epoch_;
  std::unique_ptr<RankProcesses> processes_;

  ProcessStarter starter_{options_};
  v1::NodeOffer::Attempt attempt_;  // The last that this node was in.
  std::string failure_;             // What ended it, if a process did.
  bool finished_ = false;           // Whether the epoch has heard that this node has succeeded.
  // Until then, processes are kept although the coordinator has forgotten this node.
  std::optional<Instant> keep_until_;
  Port master_port_;
  Port lifeline_;
};

}  // namespace muster::run
