#include "coordinator/members/worker_pool.h"

#include <algorithm>

namespace muster::coordinator {
namespace {

bool IsOn(const Member* worker, const Hosts& hosts) {
  return hosts.contains(worker->process().host());
}

int Count(const std::set<Member*, TopologyOrder>& workers, const Hosts& except) {
  if (except.empty()) return static_cast<int>(workers.size());
  return static_cast<int>(
      std::ranges::count_if(workers, [&](const Member* worker) { return !IsOn(worker, except); }));
}

}  // namespace

int WorkerPool::connected(const Hosts& except) const { return Count(connected_, except); }

int WorkerPool::idle(const Hosts& except) const { return Count(idle_, except); }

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

std::vector<Member*> WorkerPool::Reserve(int count, const Hosts& except) {
  std::vector<Member*> reserved(count);
  auto next = idle_.begin();
  for (Member*& worker : reserved) {
    while (IsOn(*next, except)) ++next;
    worker = idle_.extract(next++).value();
  }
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
