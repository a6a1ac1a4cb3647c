// What Python's World, Group, Mesh and Store stand for.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <memory>
#include <optional>
#include <thread>

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include "client/python/dist/interrupt_watch.h"
#include "client/python/errors.h"
#include "worker/member/world.h"

namespace muster::python {

// A World with the checks that C++ leaves to its caller. Every method needs the GIL, and throws.
class Membership {
 public:
  static std::shared_ptr<Membership> Join(const JoinOptions& options);
  void Rejoin();
  void Leave();
  // False once it has left, as Ctrl-C in a wait makes it do.
  bool active() const { return !left_; }

  World& world();

  // Runs `call` without the GIL, and raises its error, or KeyboardInterrupt. For the store.
  void Wait(absl::FunctionRef<absl::Status()> call);
  // The same for any other call on the world or its groups, which take one thread at a time.
  void WaitAlone(absl::FunctionRef<absl::Status()> call);

 private:
  explicit Membership(std::shared_ptr<Session> session);

  const pid_t process_;
  const std::shared_ptr<Session> session_;
  std::optional<World> world_;
  bool rejoining_ = false;
  std::thread::id user_;  // The thread inside WaitAlone.
  std::atomic<bool> left_ = false;
  InterruptWatch watch_;
};

template <typename Part>
struct Handle {
  // The value of a call that returns an absl::StatusOr, made through Wait or WaitAlone.
  template <auto wait = &Membership::WaitAlone>
  auto Get(const auto& call) const {
    decltype(call()) result;
    ((*membership).*wait)([&] { return (result = call()).status(); });
    return *std::move(result);
  }

  std::shared_ptr<Membership> membership;
  Part part;
};

// The Python classes. nb::cast<const GroupHandle&>(object) gives the C++ side of a dist.Group.
using GroupHandle = Handle<Group>;
using MeshHandle = Handle<Mesh>;
using StoreHandle = Handle<Store>;

}  // namespace muster::python
