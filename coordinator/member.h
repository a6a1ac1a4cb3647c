#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include <absl/status/status.h>

#include "common/clock.h"
#include "common/ids.h"
#include "proto/member.pb.h"

namespace muster::coordinator {

class World;

// The coordinator's end of a member's stream. Neither call blocks or calls back.
class MemberLink {
 public:
  virtual ~MemberLink() = default;

  virtual void Send(v1::Event event) = 0;
  // Ends the stream, after the events sent so far.
  virtual void Close(const absl::Status& status) = 0;
};

// A registered process: a worker, or a user's own.
struct Member {
  Incarnation incarnation() const { return registration.incarnation(); }
  const v1::Process& process() const { return registration.process(); }
  bool is_worker() const { return registration.has_worker(); }

  // Such as "rank 2 (host node7, pid 4711)".
  std::string Describe() const;

  // Dropped if the member is not connected: it catches up when it reconnects.
  void Send(v1::Event event) const;
  // Each does nothing unless the member's latest epoch has got that far.
  void SendEpochStart() const;
  void SendTask() const;
  void SendEpochEnd() const;

  v1::Registration registration;
  MemberLink* link = nullptr;  // Null while the stream is broken.
  Instant lease_end;

  World* world = nullptr;  // Null unless its latest epoch is running.
  std::optional<v1::EpochStart> epoch;
  std::optional<v1::Task> task;  // Until its result has come.
  std::optional<v1::EpochEnd> epoch_end;
  // By id: the latest replies to requests that must not be served twice.
  std::map<uint64_t, v1::Event> kept_replies;
  bool busy = false;  // A worker, from its reservation until it says that it is ready again.
};

}  // namespace muster::coordinator
