#include "worker/member/epoch.h"

#include <algorithm>
#include <utility>

#include "proto/limits.h"

namespace muster {

absl::Status Epoch::AwaitEnd(absl::Duration timeout) {
  std::unique_lock lock(mutex_);
  timeout = std::min(timeout, absl::FromChrono(kForever));
  changed_.wait_for(lock, absl::ToChronoNanoseconds(timeout), [this] { return ended(); });
  return cause_;
}

void Epoch::End(const absl::Status& cause) {
  const std::lock_guard lock(mutex_);
  if (ended_) return;
  cause_ = cause;
  ended_ = true;
  changed_.notify_all();
  if (cause.ok()) return;
  for (Communicator* communicator : guarded_) communicator->Abort(cause);
}

void Epoch::Assign(v1::Task task) {
  const std::lock_guard lock(mutex_);
  if (task.id() <= last_task_id_) return;
  last_task_id_ = task.id();
  task_ = std::move(task);
  changed_.notify_all();
}

std::optional<v1::Task> Epoch::NextTask() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return ended() || task_; });
  if (ended()) return std::nullopt;
  return std::exchange(task_, std::nullopt);
}

std::shared_ptr<Communicator> Epoch::Guard(std::unique_ptr<Communicator> communicator) {
  const auto close = [this](Communicator* guarded) {
    std::unique_lock lock(mutex_);
    std::erase(guarded_, guarded);
    lock.unlock();
    delete guarded;
  };
  const std::lock_guard lock(mutex_);
  guarded_.push_back(communicator.get());
  if (!cause_.ok()) communicator->Abort(cause_);
  return {communicator.release(), close};
}

}  // namespace muster
