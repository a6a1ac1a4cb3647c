#include "coordinator/gathering.h"

#include <algorithm>

#include "common/status.h"
#include "proto/convert.h"

namespace muster::coordinator {
namespace {

int FewestOf(const v1::Registration::Join& join) {
  return join.min_size() > 0 ? join.min_size() : join.size();
}

std::string DescribeSize(const v1::Registration::Join& join) {
  if (FewestOf(join) == join.size()) return std::to_string(join.size());
  return absl::StrFormat("%d to %d", FewestOf(join), join.size());
}

}  // namespace

absl::Status CheckTerms(const v1::Registration::Join& join) {
  MUSTER_RETURN_IF_ERROR(CheckName("the world name", join.world()));
  if (join.size() < 1 || join.size() > kMaxWorldSize) {
    return InvalidArgument("a world has 1 to %d members, not %d", kMaxWorldSize, join.size());
  }
  if (join.min_size() < 0 || join.min_size() > join.size()) {
    return InvalidArgument("a world of %d cannot have a least size of %d", join.size(),
                           join.min_size());
  }
  if (join.rank() < 0 || join.rank() >= join.size()) {
    return InvalidArgument("rank %d is outside a world of %d", join.rank(), join.size());
  }
  if (join.has_rank() && FewestOf(join) < join.size()) {
    return InvalidArgument("only a member of a world of a fixed size can ask for a rank");
  }
  return absl::OkStatus();
}

absl::Status CheckSameTerms(const Member& member, const Member& other) {
  const v1::Registration::Join& join = member.registration.join();
  const v1::Registration::Join& terms = other.registration.join();
  if (join.size() != terms.size() || FewestOf(join) != FewestOf(terms)) {
    return InvalidArgument("world '%s' has size %s, not %s", join.world(), DescribeSize(terms),
                           DescribeSize(join));
  }
  if (member.process().device() != other.process().device()) {
    return InvalidArgument("world '%s' cannot mix GPU and CPU members", join.world());
  }
  return absl::OkStatus();
}

absl::Status Gathering::Check(const Member& member) const {
  if (members_.empty()) return absl::OkStatus();
  MUSTER_RETURN_IF_ERROR(CheckSameTerms(member, **members_.begin()));
  const v1::Registration::Join& join = member.registration.join();
  if (join.has_rank() && ranks_asked_for_.contains(join.rank())) {
    return Error(absl::StatusCode::kAlreadyExists, "rank %d of world '%s' is taken", join.rank(),
                 join.world());
  }
  if (std::ssize(members_) < join.size()) return absl::OkStatus();
  return Error(absl::StatusCode::kAlreadyExists, "world '%s' is full", join.world());
}

void Gathering::Add(Member& member) {
  awaited_.erase(&member);
  members_.insert(&member);
  const v1::Registration::Join& join = member.registration.join();
  if (join.has_rank()) ranks_asked_for_.insert(join.rank());
  last_arrival_ = std::max(last_arrival_, member.free_since);
}

void Gathering::Remove(Member& member) {
  awaited_.erase(&member);
  const v1::Registration::Join& join = member.registration.join();
  if (members_.erase(&member) > 0 && join.has_rank()) ranks_asked_for_.erase(join.rank());
}

bool Gathering::CanStart(Instant now) const {
  if (members_.empty()) return false;
  return std::ssize(members_) == terms().size() ||
         (std::ssize(members_) >= FewestOf(terms()) && now >= last_arrival_ + kSettlingTime &&
          std::ranges::all_of(awaited_, &Member::stream_broke));
}

}  // namespace muster::coordinator
