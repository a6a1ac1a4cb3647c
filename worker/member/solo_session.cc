#include "worker/member/solo_session.h"

#include <condition_variable>
#include <mutex>
#include <utility>

#include "proto/key_values.h"

namespace muster {
namespace {

class SoloSession final : public Session {
 public:
  SoloSession(MemberOptions options, std::string world)
      : options_(std::move(options)), world_(std::move(world)) {}

  const MemberOptions& options() const override { return options_; }
  absl::StatusOr<std::string> LocalAddress() override { return "127.0.0.1"; }

  absl::StatusOr<std::shared_ptr<Epoch>> NextEpoch(absl::Duration) override {
    v1::EpochStart start;
    start.set_world(world_);
    start.set_size(1);
    start.set_local_size(1);
    return std::make_shared<Epoch>(std::move(start));
  }

  absl::StatusOr<std::vector<std::string>> Call(const Epoch&, v1::Request request,
                                                absl::Duration) override {
    // The other requests only make a group's members agree, or wait for each other.
    if (!request.has_store()) return std::vector<std::string>();
    const v1::StoreRequest& store = request.store();
    std::unique_lock lock(mutex_);
    if (store.has_get_within_ms()) {
      changed_.wait_for(lock, WaitOf(store),
                        [&] { return closed_ || contents_.Find(store.key()) != nullptr; });
    }
    if (closed_) return absl::CancelledError("the member has left");
    absl::StatusOr<KeyValues::Outcome> outcome = contents_.Apply(store);
    if (!outcome.ok()) return outcome.status();
    if (outcome->changed) changed_.notify_all();
    return std::move(outcome->reply);
  }

  absl::Status Diagnose(const absl::Status& timeout) override { return timeout; }
  void Close() override {
    const std::lock_guard lock(mutex_);
    closed_ = true;
    changed_.notify_all();
  }

 private:
  const MemberOptions options_;
  const std::string world_;
  std::mutex mutex_;
  std::condition_variable changed_;
  bool closed_ = false;
  KeyValues contents_;
};

}  // namespace

std::unique_ptr<Session> OpenSoloSession(const MemberOptions& options, const std::string& world) {
  return std::make_unique<SoloSession>(options, world);
}

}  // namespace muster
