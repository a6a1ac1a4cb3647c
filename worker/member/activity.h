// What a member is doing, for the coordinator's diagnosis of hangs.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "proto/member.pb.h"
#include "worker/comm/call.h"

namespace muster {

// Follows the thread that makes a world's calls, at the price of a few plain stores for each.
class ActivityTracker {
 public:
  // What calls are made on.
  class Subject {
   public:
    // `ranks` are the group's, and `rank` is the member's place among them.
    Subject(ActivityTracker& tracker, std::string name, std::vector<int> ranks, int rank);
    Subject(const Subject&) = delete;
    Subject& operator=(const Subject&) = delete;
    ~Subject();

    const std::string& name() const { return name_; }

    void BeginOpening() { Begin(kOpening, 0); }
    // `number` counts the communicator's collectives from 1.
    void BeginCollective(Collective kind, uint64_t number) {
      Begin(static_cast<int>(kind), number);
    }
    // A send or a receive, with a group rank.
    void BeginTransfer(int peer) { Begin(kTransfer, peer); }
    // Waits for the GPU to finish the last call.
    void BeginAgain() { Begin(kind_.load(kRelaxed), detail_.load(kRelaxed)); }
    // Without it, the member counts as waiting until it begins something else.
    void End() { tracker_.steps_.store((tracker_.steps_.load(kRelaxed) | 1) + 1, kRelaxed); }

   private:
    friend class ActivityTracker;
    static constexpr int kOpening = -1;
    static constexpr int kTransfer = -2;

    void Begin(int kind, uint64_t detail) {
      kind_.store(kind, kRelaxed);
      detail_.store(detail, kRelaxed);
      tracker_.subject_.store(this, std::memory_order_release);
      tracker_.steps_.store((tracker_.steps_.load(kRelaxed) + 1) | 1, kRelaxed);
    }
    v1::Activity Describe() const;

    ActivityTracker& tracker_;
    const std::string name_;
    const std::vector<int> ranks_;
    const v1::RankList compressed_ranks_;
    const int rank_;
    std::atomic<int> kind_ = kOpening;
    std::atomic<uint64_t> detail_ = 0;
  };

  // Call it at intervals. A call that spans a whole interval is a wait. Returns the activity when a
  // wait has begun or ended, and with `always` whenever there has been a call.
  std::optional<v1::Activity> Look(bool always);
  // The activity right now, where any call that has not ended is a wait.
  v1::Activity Current();

 private:
  static constexpr std::memory_order kRelaxed = std::memory_order_relaxed;

  v1::Activity Report(bool waiting);

  std::atomic<uint64_t> steps_ = 0;  // Odd inside a call.
  std::atomic<const Subject*> subject_ = nullptr;

  std::mutex mutex_;  // Keeps the subject alive while it is read, and guards the rest.
  uint64_t steps_seen_ = 0;
  bool reported_waiting_ = false;
};

}  // namespace muster
