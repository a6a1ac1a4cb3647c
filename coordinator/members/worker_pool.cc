#include "coordinator/members/worker_pool.h"

#include <algorithm>

namespace muster::coordinator {

int WorkerPool::CountFree() const {
  return static_cast<int>(std::ranges::count(connected_, nullptr, &Member::world));
}

void WorkerPool::Add(Member& worker) {
  connected_.insert(&worker);
  if (!worker.busy) idle_.insert(&worker);
}

void WorkerPool::Remove(Member& worker) {
  connected_.erase(&worker);
  idle_.erase(&worker);
}

std::vector<Member*> WorkerPool::Reserve(int count) {
  std::vector<Member*> reserved(count);
  for (Member*& worker : reserved) worker = idle_.extract(idle_.begin()).value();
  return reserved;
}

void WorkerPool::Describe(v1::ClusterStatus& status) const {
  for (const Member* member : connected_) {
    v1::ClusterStatus::Worker& worker = *status.add_workers();
    *worker.mutable_process() = member->process();
    worker.set_busy(member->busy);
  }
}

}  // namespace muster::coordinator
