#include "proto/key_values.h"

#include <algorithm>
#include <utility>

#include <absl/strings/numbers.h>

#include "common/printable.h"
#include "common/status.h"
#include "proto/limits.h"
#include "proto/member.pb.h"

namespace muster {
namespace {

size_t EntryBytes(const std::string& key, const std::string* value) {
  return value == nullptr ? 0 : key.size() + value->size() + KeyValues::kBytesPerEntry;
}

}  // namespace

absl::StatusOr<KeyValues::Outcome> KeyValues::Apply(const v1::StoreRequest& request) {
  const std::string& key = request.key();
  if (key.size() > kMaxKeyBytes) {
    return InvalidArgument("a key has at most %d bytes, not %d", kMaxKeyBytes, key.size());
  }
  switch (request.operation_case()) {
    case v1::StoreRequest::kSet:
      return Set(key, request.set(), {});
    case v1::StoreRequest::kGetWithinMs:
      if (const std::string* value = Find(key)) return Outcome{.reply = {*value}};
      return Outcome();
    case v1::StoreRequest::kAdd:
      return Add(key, request.add());
    case v1::StoreRequest::kCompareAndSet:
      return CompareAndSet(request);
    case v1::StoreRequest::kDelete:
      return Delete(key);
    case v1::StoreRequest::kCount:
      return Outcome{.reply = {std::to_string(values_.size())}};
    default:
      return InvalidArgument("a request to the store needs an operation");
  }
}

const std::string* KeyValues::Find(const std::string& key) const {
  const auto found = values_.find(key);
  return found == values_.end() ? nullptr : &found->second;
}

absl::StatusOr<KeyValues::Outcome> KeyValues::Add(const std::string& key, int64_t amount) {
  int64_t sum = 0;
  if (const std::string* value = Find(key); value != nullptr && !absl::SimpleAtoi(*value, &sum)) {
    return Error(absl::StatusCode::kFailedPrecondition, "key '%s' does not hold an integer",
                 Printable(key));
  }
  if (__builtin_add_overflow(sum, amount, &sum)) {
    return Error(absl::StatusCode::kOutOfRange, "adding %d to key '%s' overflows", amount,
                 Printable(key));
  }
  return Set(key, std::to_string(sum), {std::to_string(sum)});
}

absl::StatusOr<KeyValues::Outcome> KeyValues::CompareAndSet(const v1::StoreRequest& request) {
  const v1::StoreRequest::CompareAndSet& terms = request.compare_and_set();
  const std::string* value = Find(request.key());
  if (value == nullptr && terms.has_expected()) return Outcome{.reply = {"0"}};
  if (value != nullptr && (!terms.has_expected() || *value != terms.expected())) {
    return Outcome{.reply = {"0", *value}};
  }
  return Set(request.key(), terms.value(), {"1"});
}

absl::StatusOr<KeyValues::Outcome> KeyValues::Set(const std::string& key, const std::string& value,
                                                  std::vector<std::string> reply) {
  if (value.size() > kMaxValueBytes) {
    return InvalidArgument("a value has at most %d bytes, not %d", kMaxValueBytes, value.size());
  }
  const size_t bytes = bytes_ - EntryBytes(key, Find(key)) + EntryBytes(key, &value);
  if (bytes > kMaxBytes) {
    return Error(absl::StatusCode::kResourceExhausted, "a world's store holds at most %d MiB",
                 kMaxBytes >> 20);
  }
  bytes_ = bytes;
  // Assignment would keep the capacity of a longer value.
  std::string(value).swap(values_[key]);
  return Outcome{.reply = std::move(reply), .changed = true};
}

KeyValues::Outcome KeyValues::Delete(const std::string& key) {
  bytes_ -= EntryBytes(key, Find(key));
  const bool erased = values_.erase(key) > 0;
  return {.reply = {erased ? "1" : "0"}, .changed = erased};
}

std::chrono::milliseconds WaitOf(const v1::StoreRequest& request) {
  const uint64_t longest = std::chrono::milliseconds(kForever).count();
  return std::chrono::milliseconds(std::min(request.get_within_ms(), longest));
}

}  // namespace muster
