#include "worker/member/store.h"

#include <algorithm>
#include <utility>

#include "common/printable.h"
#include "common/status.h"
#include "worker/member/world_state.h"

namespace muster {
namespace {

using Values = std::vector<std::string>;

absl::StatusOr<Values> Ask(const std::weak_ptr<WorldState>& world, std::string_view key,
                           v1::StoreRequest operation, std::optional<absl::Duration> timeout = {}) {
  MUSTER_ASSIGN_OR_RETURN(const std::shared_ptr<WorldState> state, Reach(world));
  operation.set_key(std::string(key));
  v1::Request request;
  *request.mutable_store() = std::move(operation);
  return state->Call(std::move(request), timeout);
}

std::optional<std::string> ValueAt(Values& values, size_t index) {
  if (index >= values.size()) return std::nullopt;
  return std::move(values[index]);
}

}  // namespace

absl::Status Store::Set(std::string_view key, std::string_view value) const {
  v1::StoreRequest operation;
  operation.set_set(std::string(value));
  return Ask(world_, key, std::move(operation)).status();
}

absl::StatusOr<std::string> Store::Get(std::string_view key,
                                       std::optional<absl::Duration> timeout) const {
  // Lets a key that is already there arrive, however short the timeout.
  constexpr absl::Duration kRoundTrip = absl::Seconds(5);
  MUSTER_ASSIGN_OR_RETURN(const std::shared_ptr<WorldState> state, Reach(world_));
  const absl::Duration limit =
      std::max(timeout.value_or(state->session().options().timeout), absl::ZeroDuration());
  v1::StoreRequest operation;
  operation.set_get_within_ms(absl::ToInt64Milliseconds(absl::Ceil(limit, absl::Milliseconds(1))));
  MUSTER_ASSIGN_OR_RETURN(Values values, Ask(world_, key, operation, limit + kRoundTrip));
  if (!values.empty()) return std::move(values[0]);
  return Error(absl::StatusCode::kDeadlineExceeded, "waited %s for key '%s'",
               absl::FormatDuration(limit), Printable(key));
}

absl::StatusOr<std::optional<std::string>> Store::TryGet(std::string_view key) const {
  v1::StoreRequest operation;
  operation.set_get_within_ms(0);
  MUSTER_ASSIGN_OR_RETURN(Values values, Ask(world_, key, operation));
  return ValueAt(values, 0);
}

absl::StatusOr<int64_t> Store::Add(std::string_view key, int64_t amount) const {
  v1::StoreRequest operation;
  operation.set_add(amount);
  MUSTER_ASSIGN_OR_RETURN(const Values values, Ask(world_, key, operation));
  return std::stoll(values.at(0));
}

absl::StatusOr<Store::Comparison> Store::CompareAndSet(std::string_view key,
                                                       std::optional<std::string_view> expected,
                                                       std::string_view value) const {
  v1::StoreRequest operation;
  operation.mutable_compare_and_set()->set_value(std::string(value));
  if (expected) operation.mutable_compare_and_set()->set_expected(std::string(*expected));
  MUSTER_ASSIGN_OR_RETURN(Values values, Ask(world_, key, std::move(operation)));
  if (values.at(0) == "1") return Comparison{.was_set = true, .value = std::string(value)};
  return Comparison{.value = ValueAt(values, 1)};
}

absl::StatusOr<bool> Store::Delete(std::string_view key) const {
  v1::StoreRequest operation;
  operation.mutable_delete_();
  MUSTER_ASSIGN_OR_RETURN(const Values values, Ask(world_, key, operation));
  return values.at(0) == "1";
}

absl::StatusOr<int64_t> Store::Count() const {
  v1::StoreRequest operation;
  operation.mutable_count();
  MUSTER_ASSIGN_OR_RETURN(const Values values, Ask(world_, "", operation));
  return std::stoll(values.at(0));
}

}  // namespace muster
