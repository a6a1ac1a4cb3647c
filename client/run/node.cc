#include "client/run/node.h"

#include <thread>
#include <utility>

#include <absl/strings/match.h>

#include "client/run/keeper.h"
#include "client/run/output_relay.h"
#include "common/log.h"
#include "common/status.h"
#include "proto/diagnosis.h"
#include "worker/member/join.h"

namespace muster::run {
namespace {

using std::chrono::milliseconds;
using std::chrono::seconds;

// After a coordinator has lost its state: how long running nodes wait for each other, and how long
// the others let them go first.
constexpr seconds kReunionTime(5);
constexpr seconds kSpareDelay(2);
// Whoever kills a process may be about to kill its launcher too, and then it is a lost node.
constexpr milliseconds kSweepTime(200);
constexpr absl::Duration kLookInterval = absl::Seconds(1);

// The codes with which an epoch ends when another may follow.
constexpr absl::StatusCode kProcessFailed = absl::StatusCode::kAborted;
constexpr absl::StatusCode kNodeDeparted = absl::StatusCode::kCancelled;
bool AllowsRestart(const absl::Status& end) {
  return end.code() == kProcessFailed || end.code() == kNodeDeparted || absl::IsUnavailable(end);
}

// A fault of this machine must not pass for news from the coordinator.
absl::Status Fatal(const absl::Status& fault) {
  return fault.ok() ? fault : absl::InternalError(fault.message());
}

v1::Registration RoleOf(const NodeOptions& options) {
  v1::Registration role;
  role.mutable_join()->set_world(options.world);
  role.mutable_join()->set_size(options.max_nodes);
  role.mutable_join()->set_min_size(options.min_nodes);
  role.mutable_join()->set_is_node(true);
  role.mutable_join()->set_command_hash(options.command_hash);
  return role;
}

// How a spare ends if the run has succeeded without ever needing it.
absl::Status EndUnused(const NodeOptions& options) {
  const std::string news = absl::StrFormat(
      "the command never ran here: world '%s' has finished with this node as a spare",
      options.world);
  if (!options.world_is_named) {
    return Error(absl::StatusCode::kFailedPrecondition,
                 "%s, and may have been another run's: give each run its own --world", news);
  }
  Log("%s", news);
  return absl::OkStatus();
}

}  // namespace

absl::Status Node::Run() {
  MUSTER_RETURN_IF_ERROR(Fatal(starter_.FillReserve()));
  absl::Status end = Attend();
  while (absl::IsNotFound(end) && StopRequest().ok()) {
    Log("joining anew, as %s", end.message());
    std::unique_lock lock(mutex_);
    if (processes_) keep_until_ = Now() + kReunionTime;
    if (!processes_) stop_requested_.wait_for(lock, kSpareDelay);
    lock.unlock();
    end = Attend();
  }
  // A spare hears of success in this way.
  if (absl::IsOutOfRange(end)) end = attempt_.id() == 0 ? EndUnused(options_) : absl::OkStatus();
  if (!end.ok() && !StopRequest().ok()) end = StopRequest();
  absl::Status stopped = StopProcesses();
  if (!end.ok() && epoch_ && !finished_) {
    calls().ReportDeparture(absl::Status(kNodeDeparted, end.message()));
  }
  stopped.Update(starter_.KillReserve());
  return end.ok() ? stopped : end;
}

void Node::OnSignal(int signal) {
  const std::lock_guard lock(mutex_);
  if (IsNotice(signal)) {
    if (processes_) processes_->Signal(signal);
  } else if (!stop_request_.ok()) {
    // Schedulers and shells may send SIGTERM or SIGHUP twice, but a second Ctrl-C is meant.
    if (processes_ && signal == SIGINT) processes_->Kill();
  } else {
    stop_request_ = Error(kNodeDeparted, "stopped by signal %d", signal);
    stop_requested_.notify_all();
    OutputRelay::StopWaitingAt(Now() + options_.stop_grace);
    if (processes_) processes_->BeginStop(signal, options_.stop_grace);
    if (epoch_ && !epoch_->ended()) {
      epoch_->End(stop_request_);  // Here alone: the processes may need their peers to stop well.
    } else if (session_) {
      session_->Close();
    }
  }
}

absl::Status Node::StopRequest() {
  const std::lock_guard lock(mutex_);
  return stop_request_;
}

std::string Node::OwnFailure() const { return processes_->outcome().value_or(Outcome()).failure; }

absl::Status Node::Attend() {
  MemberOptions member = options_.member;
  member.incarnation = RandomId();
  std::unique_lock lock(mutex_);
  MUSTER_RETURN_IF_ERROR(stop_request_);
  session_ = Session::Open(member, RoleOf(options_));
  while (true) {
    epoch_.reset();
    lock.unlock();
    MUSTER_ASSIGN_OR_RETURN(std::shared_ptr<Epoch> epoch, AwaitEpoch());
    lock.lock();
    epoch_ = std::move(epoch);
    lock.unlock();

    absl::Status end = RunEpoch();
    if (!AllowsRestart(end) || !StopRequest().ok()) return end;
    if (processes_ && end.code() == kProcessFailed) failure_ = std::string(end.message());
    if (processes_ && !keep_until_) {
      const bool logged = !OwnFailure().empty() && absl::EndsWith(end.message(), OwnFailure());
      if (!logged) Log("stopping the processes: %s", end.message());
      MUSTER_RETURN_IF_ERROR(StopProcesses());
    }
    epoch_->End(end);
    MUSTER_RETURN_IF_ERROR(StopRequest());
    MUSTER_RETURN_IF_ERROR(StartRejoining(*session_, *epoch_));
    lock.lock();
  }
}

absl::StatusOr<std::shared_ptr<Epoch>> Node::AwaitEpoch() {
  const Epoch none({});
  v1::Request question;
  question.mutable_diagnose();
  std::string shown;
  bool spare = false;
  for (Instant since = Now();;) {
    auto epoch = session_->NextEpoch(kLookInterval);
    if (!absl::IsDeadlineExceeded(epoch.status())) return epoch;
    if (keep_until_ && Now() >= *keep_until_) MUSTER_RETURN_IF_ERROR(StopProcesses());

    const auto answer = session_->Call(none, question, kLookInterval);
    std::string state =
        "no answer from the coordinator at " + options_.member.coordinator.ToString();
    if (answer.ok()) {
      const std::optional<Diagnosis> diagnosis = DiagnosisIn(*answer);
      if (!diagnosis) continue;  // It has just started.
      state = diagnosis->description;
      spare = diagnosis->is_spare;
    }
    if (state != std::exchange(shown, state))
      Log("waiting%s: %s", spare ? " as a spare" : "", state);
    if (spare && answer.ok()) since = Now();
    if (absl::FromChrono(Now() - since) >= options_.member.timeout) {
      return Error(absl::StatusCode::kDeadlineExceeded, "gave up after %s: %s",
                   absl::FormatDuration(options_.member.timeout), state);
    }
  }
}

absl::Status Node::RunEpoch() {
  finished_ = false;
  MUSTER_RETURN_IF_ERROR(StopRequest());
  const absl::StatusOr<v1::NodeOffer> own = MakeOffer();
  MUSTER_RETURN_IF_ERROR(Fatal(own.status()));
  MUSTER_ASSIGN_OR_RETURN(const std::vector<v1::NodeOffer> offers, calls().ExchangeOffers(*own));
  const int rank = epoch_->start().rank();
  MUSTER_ASSIGN_OR_RETURN(const Plan plan, MakePlan(offers, rank, options_.max_restarts));
  switch (plan.step) {
    case Plan::Step::kStart:
      MUSTER_RETURN_IF_ERROR(StopProcesses());
      MUSTER_RETURN_IF_ERROR(Fatal(StartProcesses(plan)));
      break;
    case Plan::Step::kCarryOn:
      Log("all nodes are back, and the processes carry on");
      keep_until_.reset();
      break;
    case Plan::Step::kAwaitOthers:
      MUSTER_RETURN_IF_ERROR(epoch_->AwaitEnd(absl::FromChrono(*keep_until_ - Now())));
      keep_until_.reset();
      return absl::UnavailableError("some nodes have not come back");
    case Plan::Step::kGiveUp:
      return failure_.empty() ? epoch_->AwaitEnd() : calls().Conclude(failure_);
  }
  return Supervise(offers[(rank + 1) % offers.size()]);
}

absl::StatusOr<v1::NodeOffer> Node::MakeOffer() {
  MUSTER_ASSIGN_OR_RETURN(const std::string address, session_->LocalAddress());
  MUSTER_ASSIGN_OR_RETURN(master_port_, ReservePort(address));
  MUSTER_ASSIGN_OR_RETURN(lifeline_, OfferLifeline(address));
  if (processes_ && failure_.empty()) failure_ = OwnFailure();
  v1::NodeOffer own;
  own.set_processes(options_.per_node);
  own.set_address(address);
  own.set_master_port(master_port_.number);
  own.set_lifeline_port(lifeline_.number);
  own.set_next_id(RandomId());
  *own.mutable_last() = attempt_;
  if (processes_) own.set_fate(v1::NodeOffer::FATE_INTACT);
  if (!failure_.empty()) own.set_fate(v1::NodeOffer::FATE_FAILED);
  return own;
}

absl::Status Node::StartProcesses(const Plan& plan) {
  const std::lock_guard lock(mutex_);
  MUSTER_RETURN_IF_ERROR(stop_request_);
  Log("starting ranks %d to %d of %d, as node %d of %d%s", plan.first_rank,
      plan.first_rank + options_.per_node - 1, plan.world_size, plan.node_rank, plan.nodes,
      plan.attempt.restarts() == 0 ? ""
                                   : absl::StrFormat(" (restart %d)", plan.attempt.restarts()));
  attempt_ = plan.attempt;
  failure_.clear();
  return starter_.Start(plan, epoch_->start().epoch(), processes_);
}

absl::Status Node::StopProcesses() {
  keep_until_.reset();
  if (!processes_) return absl::OkStatus();
  processes_->BeginStop(SIGTERM, options_.restart_grace);
  absl::Status stopped = processes_->FinishStop();
  const int signal = processes_->outcome().value_or(Outcome()).exit.signal;
  if (signal == SIGKILL || signal == SIGTERM) std::this_thread::sleep_for(kSweepTime);
  std::unique_lock lock(mutex_);
  const std::unique_ptr<RankProcesses> ended = std::move(processes_);
  lock.unlock();  // The last of their output may take long to write.
  return stopped;
}

absl::Status Node::Supervise(const v1::NodeOffer& neighbour) {
  // The coordinator takes this for a death if a node's stream has broken too. A node that cannot be
  // reached is left to its lease.
  const absl::StatusOr<std::jthread> lifeline =
      HoldLifeline({.host = neighbour.address(), .port = neighbour.lifeline_port()}, [this] {
        calls()
            .ReportFailure(absl::UnavailableError("the next node cannot be reached"))
            .IgnoreError();
      });
  const std::jthread reporter([this](const std::stop_token& call_off) {
    // Any other error means that the epoch's end is on its way.
    const absl::Status status = ReportOutcome(call_off);
    if (absl::IsDeadlineExceeded(status)) epoch_->End(status);
  });
  return epoch_->AwaitEnd();
}

absl::Status Node::ReportOutcome(const std::stop_token& call_off) {
  const std::optional<Outcome> outcome = processes_->AwaitOutcome(call_off);
  if (!outcome || epoch_->ended()) return absl::OkStatus();
  if (!outcome->failure.empty()) {
    Log("%s", outcome->failure);
    return calls().ReportFailure(absl::Status(kProcessFailed, outcome->failure));
  }
  MUSTER_ASSIGN_OR_RETURN(const int64_t finished, calls().AddToFinished(1));
  finished_ = true;
  if (finished == epoch_->start().size()) return calls().Conclude("");
  // A failure elsewhere would need this node again.
  Log("the processes here have succeeded; waiting for the other nodes");
  while (epoch_->AwaitEnd(options_.member.timeout).ok()) {
    MUSTER_RETURN_IF_ERROR(
        calls().AddToFinished(0).status());  // Shows that the coordinator is there.
  }
  return absl::OkStatus();
}

}  // namespace muster::run
