#pragma once

#include <memory>

namespace grpc {
class ServerBuilder;
}

namespace muster::coordinator {

class Coordinator;
class EventLoop;
class Tokens;

// muster.v1.Coordinator, reflection and the health check, which alone needs no token. No call takes
// a thread.
class Services {
 public:
  // The result must outlive the server that is built.
  static std::unique_ptr<Services> Register(grpc::ServerBuilder& builder, Coordinator& coordinator,
                                            Tokens& tokens, EventLoop& loop);
  virtual ~Services() = default;

  // Call it once the server has started, before the loop runs.
  virtual void AcceptCalls() = 0;
};

}  // namespace muster::coordinator
