#include "coordinator/worlds/store.h"

#include "common/status.h"

namespace muster::coordinator {

absl::Status Store::Restore(const std::string& key, const std::string& value) {
  v1::StoreRequest request;
  request.set_key(key);
  request.set_set(value);
  return contents_.Apply(request).status();
}

absl::Status Store::Serve(const v1::StoreRequest& request, const Answer& answer, Instant now) {
  MUSTER_ASSIGN_OR_RETURN(const KeyValues::Outcome outcome, contents_.Apply(request));
  if (outcome.changed) {
    Save(request.key());
    answer.SendAndKeep(outcome.reply);
    Wake(request.key());
  } else if (request.get_within_ms() > 0 && outcome.reply.empty()) {
    constexpr size_t kMaxWaits = 1 << 20;
    if (waits_.size() == kMaxWaits) {
      return Error(absl::StatusCode::kResourceExhausted, "%d calls wait for keys already",
                   kMaxWaits);
    }
    waits_.emplace(request.key(), Wait{answer, now + WaitOf(request)});
  } else {
    answer.Send(outcome.reply);
  }
  return absl::OkStatus();
}

void Store::Save(const std::string& key) {
  if (!journal_.durable()) return;
  const std::string* value = contents_.Find(key);
  if (value == nullptr) return journal_.Erase(Kind::kValue, epoch_, key);
  journal_.Put(Kind::kValue, epoch_, key, *value);
}

void Store::Wake(const std::string& key) {
  const auto [first, last] = waits_.equal_range(key);
  if (first == last) return;
  // The key had no value, so the change that was made has given it one.
  const std::span value(contents_.Find(key), 1);
  for (auto wait = first; wait != last; ++wait) wait->second.answer.Send(value);
  waits_.erase(first, last);
}

void Store::ExpireWaits(Instant now) {
  std::erase_if(waits_, [now](const auto& entry) {
    const Wait& wait = entry.second;
    if (wait.end <= now) wait.answer.Send();
    return wait.end <= now;
  });
}

}  // namespace muster::coordinator
