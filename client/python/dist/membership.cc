#include "client/python/dist/membership.h"

#include <unistd.h>

#include <utility>

#include <absl/cleanup/cleanup.h>

#include "client/python/errors.h"
#include "client/python/without_gil.h"
#include "common/status.h"
#include "worker/member/join.h"

namespace muster::python {
namespace {

void Require(bool condition, const char* otherwise) {
  if (!condition) RaiseIfError(absl::FailedPreconditionError(otherwise));
}

}  // namespace

Membership::Membership(std::shared_ptr<Session> session)
    : process_(getpid()), session_(std::move(session)), watch_([this] {
        left_ = true;
        session_->Close();
      }) {}

std::shared_ptr<Membership> Membership::Join(const JoinOptions& options) {
  // A forked child has the parent's connections, which it must not close, and none of its threads.
  const auto destroy = [](Membership* membership) {
    if (membership->process_ == getpid()) delete membership;
  };
  std::shared_ptr<Membership> joined(new Membership(ValueOrRaise(StartJoining(options))), destroy);
  joined->Wait([&, &session = joined->session_] {
    MUSTER_ASSIGN_OR_RETURN(auto epoch, session->NextEpoch(session->options().timeout));
    joined->world_.emplace(session, std::move(epoch));
    return absl::OkStatus();
  });
  return joined;
}

void Membership::Rejoin() {
  World& present = world();
  rejoining_ = true;
  const absl::Cleanup finish = [this] { rejoining_ = false; };
  WaitAlone([&] { return present.Rejoin(); });
}

void Membership::Leave() {
  left_ = true;
  if (process_ != getpid()) return;
  // Its communicators close in good order, unless a call is using them.
  std::optional<World> leaving;
  if (user_ == std::thread::id()) leaving.swap(world_);
  const WithoutGil released;
  leaving.reset();
  session_->Close();
}

World& Membership::world() {
  Require(world_.has_value(), "this process has left the world");
  Require(!rejoining_, "another thread is rejoining the world");
  return *world_;
}

void Membership::Wait(absl::FunctionRef<absl::Status()> call) {
  Require(process_ == getpid(), "a forked process cannot use its parent's world");
  absl::Status status;
  {
    const InterruptWatch::Wait watched(watch_);
    RunSignalHandlers();
    Require(!left_, "this process has left the world");
    const WithoutGil released;
    status = call();
  }
  if (!status.ok()) RunSignalHandlers();
  RaiseIfError(status);
}

void Membership::WaitAlone(absl::FunctionRef<absl::Status()> call) {
  const std::thread::id self = std::this_thread::get_id();
  Require(user_ == std::thread::id() || user_ == self,
          "another thread is in a call on this world: only its store can be shared");
  const absl::Cleanup finish = [this, outer = std::exchange(user_, self)] { user_ = outer; };
  Wait(call);
}

}  // namespace muster::python
