// What the double of libnccl knows: communicators, and the operations queued on their streams.
#pragma once

#include <nccl.h>

#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <thread>
#include <vector>

#include "worker/comm/call.h"

namespace muster::nccl_double {

// Ends the process unless the caller has kept the rule.
void Require(bool kept, const char* rule);

struct Operation {
  // `count` is as NCCL takes it, for a receive too.
  Call call;
  // Launches run in order on a stream. The operations of one, from a group, advance together.
  uint64_t launch = 0;
};

// The communicators that were made from one id.
struct Clique {
  // By rank; null before a rank has joined, and after it has gone.
  std::vector<ncclComm*> members;
  std::set<int> joined;

  bool HasLeft(int rank) const { return joined.contains(rank) && members[rank] == nullptr; }
};

}  // namespace muster::nccl_double

struct ncclComm {
  std::shared_ptr<muster::nccl_double::Clique> clique;
  int rank = 0;
  int device = 0;
  // As its owner last saw it. An error is for good.
  ncclResult_t state = ncclInProgress;
  std::thread::id caller = std::this_thread::get_id();
  bool finalized = false;
  std::list<muster::nccl_double::Operation> pending;

  int size() const { return static_cast<int>(clique->members.size()); }
  void BeginCall() {
    state = ncclInProgress;
    caller = std::this_thread::get_id();
  }
};

namespace muster::nccl_double {

// Everything here needs `mutex`.
struct Fabric {
  static Fabric& Get();

  // Runs every operation whose ranks have all reached it.
  void Advance();
  // What ncclCommGetAsyncError reports.
  ncclResult_t StateOf(const ncclComm& comm) const;
  bool IsIdle(int device, Stream stream) const;
  // Whether `operation` waits on its stream behind an earlier launch by any of `others`.
  static bool IsBehind(const Operation& operation, int device, const std::set<ncclComm*>& others);
  void Free(ncclComm* comm);

  std::mutex mutex;
  // By id. An entry is dropped once its ranks have joined: an id is good for one attempt.
  std::map<uint64_t, std::shared_ptr<Clique>> unused_ids;
  std::set<ncclComm*> comms;
  std::set<Stream> queued_streams;
  uint64_t next_number = 1;
};

}  // namespace muster::nccl_double
