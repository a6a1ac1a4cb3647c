#include "worker/member/epoch.h"

namespace muster {

absl::Status Epoch::AwaitEnd() {
  std::unique_lock lock(mutex_);
  on_end_.wait(lock, [this] { return ended(); });
  return cause_;
}

void Epoch::End(const absl::Status& cause) {
  const std::lock_guard lock(mutex_);
  if (ended_) return;
  cause_ = cause;
  ended_ = true;
  on_end_.notify_all();
  if (cause.ok()) return;
  for (Communicator* communicator : guarded_) communicator->Abort(cause);
}

void Epoch::Guard(Communicator& communicator) {
  const std::lock_guard lock(mutex_);
  guarded_.push_back(&communicator);
  if (!cause_.ok()) communicator.Abort(cause_);
}

void Epoch::ReleaseAll() {
  const std::lock_guard lock(mutex_);
  guarded_.clear();
}

}  // namespace muster
