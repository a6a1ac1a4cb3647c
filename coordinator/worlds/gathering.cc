#include "coordinator/worlds/gathering.h"

#include <algorithm>
#include <iterator>
#include <tuple>

#include "common/status.h"
#include "proto/limits.h"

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
  if (join.has_rank() && (FewestOf(join) < join.size() || join.is_node())) {
    return InvalidArgument("only a member of a world of a fixed size can ask for a rank");
  }
  return absl::OkStatus();
}

absl::Status CheckSameTerms(const Member& member, const Member& other) {
  const v1::Registration::Join& join = member.registration.join();
  const v1::Registration::Join& terms = other.registration.join();
  if (join.is_node() != terms.is_node()) {
    return InvalidArgument("world '%s' cannot mix the nodes of `muster run` with other members",
                           join.world());
  }
  if (join.size() != terms.size() || FewestOf(join) != FewestOf(terms)) {
    return InvalidArgument("world '%s' has size %s, not %s", join.world(), DescribeSize(terms),
                           DescribeSize(join));
  }
  if (join.has_command_hash() && terms.has_command_hash() &&
      join.command_hash() != terms.command_hash()) {
    return InvalidArgument(
        "world '%s' runs another command: give each run its own --world, and all of a run's nodes "
        "the same words after --",
        join.world());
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
  if (std::ssize(members_) < join.size() || join.is_node()) return absl::OkStatus();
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

std::vector<Member*> Gathering::TakeIfGathered(Instant now) {
  if (members_.empty() || std::ssize(members_) < FewestOf(terms())) return {};
  std::vector<Member*> chosen = terms().is_node() ? ChooseNodes(now) : Choose(now);
  if (!chosen.empty()) awaited_.clear();
  for (Member* member : chosen) Remove(*member);
  return chosen;
}

std::vector<Member*> Gathering::Choose(Instant now) const {
  const bool full = std::ssize(members_) == terms().size();
  if (!full && (now < last_arrival_ + kSettlingTime || AwaitsSurvivor())) return {};
  return {members_.begin(), members_.end()};
}

// Survivors keep their places, and the spares that have waited longest get the rest.
std::vector<Member*> Gathering::ChooseNodes(Instant now) const {
  if (AwaitsSurvivor()) return {};
  std::vector<Member*> nodes;
  std::ranges::remove_copy_if(members_, std::back_inserter(nodes), &Member::stream_broke);
  const bool more_may_come = std::ranges::any_of(nodes, [now](const Member* node) {
    return !node->epoch && now < node->free_since + kSettlingTime;
  });
  if (std::ssize(nodes) < (more_may_come ? terms().size() : FewestOf(terms()))) return {};
  std::ranges::sort(nodes, {}, [](const Member* node) {
    return std::tuple(!node->epoch, node->free_since, node->incarnation());
  });
  nodes.resize(std::min<size_t>(nodes.size(), terms().size()));
  return nodes;
}

bool Gathering::AwaitsSurvivor() const {
  return !std::ranges::all_of(awaited_, &Member::stream_broke);
}

}  // namespace muster::coordinator
