#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include <absl/status/status.h>

#include "common/clock.h"
#include "common/ids.h"
#include "coordinator/state/journal.h"
#include "proto/member.pb.h"

namespace muster::coordinator {

class World;

// The coordinator's end of a member's stream. Neither call blocks or calls back.
class MemberLink {
 public:
  MemberLink() = default;
  MemberLink(const MemberLink&) = delete;
  MemberLink& operator=(const MemberLink&) = delete;
  virtual ~MemberLink() = default;

  virtual void Send(v1::Event event) = 0;
  // Ends the stream, after the events sent so far.
  virtual void Close(const absl::Status& status) = 0;

  // Expires with the link.
  std::weak_ptr<MemberLink* const> handle() const { return self_; }

 private:
  const std::shared_ptr<MemberLink* const> self_ = std::make_shared<MemberLink* const>(this);
};

// Ends a stream once the journal has stored the reason.
void CloseWhenStored(Journal& journal, const MemberLink& link, const absl::Status& status);

// A registered process: a worker, a node's launcher, or a user's own.
struct Member {
  Incarnation incarnation() const { return registration.incarnation(); }
  const v1::Process& process() const { return registration.process(); }
  bool is_worker() const { return registration.has_worker(); }
  bool is_node() const { return registration.join().is_node(); }

  // Such as "rank 2 (host node7, pid 4711)".
  std::string Describe() const;

  // Call it after changing the epoch, the task or `busy`.
  void Save() const;

  // Goes out once the journal has stored all changes. Dropped if the member is not connected: it
  // catches up when it reconnects.
  void Send(v1::Event event) const;
  // Each does nothing unless the member's latest epoch has got that far.
  void SendEpochStart() const;
  void SendTask() const;
  void SendEpochEnd() const;

  Journal* journal = nullptr;
  v1::Registration registration;
  MemberLink* link = nullptr;  // Null while it has no stream.
  bool stream_broke = false;   // As opposed to not having come back yet after a restart.
  Instant lease_end;
  // Not OK for a spare that has yet to hear that its world is over.
  absl::Status dismissal;

  World* world = nullptr;  // Null unless its latest epoch is running.
  std::optional<v1::EpochStart> epoch;
  std::optional<v1::Task> task;  // Until its result has come.
  uint64_t last_task_id = 0;
  std::optional<v1::EpochEnd> epoch_end;
  // By id: the latest replies to requests that must not be served twice.
  std::map<uint64_t, v1::Event> kept_replies;
  bool busy = false;  // From the start of an epoch until it says that it is ready for another.
  std::string partial_trees;  // Of a checkpoint that takes several requests.

  // Since its registration, or since it was last ready.
  Instant free_since;
  // In the running epoch: what it last said that it does, and the last barrier that it reached.
  v1::Activity activity;
  Instant activity_since;
  struct {
    std::string group;
    uint64_t number = 0;
    Instant since;
  } barrier;
};

}  // namespace muster::coordinator
