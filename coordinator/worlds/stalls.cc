#include "coordinator/worlds/stalls.h"

#include <algorithm>
#include <set>
#include <string>
#include <utility>

#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include "common/printable.h"
#include "proto/groups.h"

namespace muster::coordinator {
namespace {

constexpr size_t kMostStalls = 16;
constexpr size_t kMostNamed = 6;
constexpr size_t kMaxActivityBytes = 64 << 10;

struct Wait {
  v1::Activity activity;
  Instant since;
};

bool SameOperation(const v1::Activity& a, const v1::Activity& b) {
  return a.operation() == b.operation() &&
         a.ranks().SerializeAsString() == b.ranks().SerializeAsString();
}

// A member counts as being at a barrier after it has given up on it, so the later wait is the one.
std::optional<Wait> WaitOf(const Member& member) {
  const Group* group = member.world->group(member.barrier.group);
  const bool at_barrier = group != nullptr && group->barriers_passed() == member.barrier.number;
  if (member.activity.waiting() && (!at_barrier || member.activity_since > member.barrier.since)) {
    return Wait{member.activity, member.activity_since};
  }
  if (!at_barrier) return std::nullopt;
  Wait wait = {.since = member.barrier.since};
  wait.activity.set_operation(
      absl::StrFormat("barrier %d of group '%s'", member.barrier.number + 1, member.barrier.group));
  *wait.activity.mutable_ranks() = group->compressed_ranks();
  return wait;
}

// Some ranks can finish a collective, such as a broadcast, before all have begun it.
bool HasPassed(const Member& member, const v1::Activity& collective) {
  const v1::Activity& latest = member.activity;
  return collective.number() > 0 && latest.communicator() == collective.communicator() &&
         (latest.number() > collective.number() || latest.operation() == collective.operation());
}

template <typename Names>
std::string ListSome(const Names& names, const char* separator) {
  const size_t shown = std::min(names.size(), kMostNamed);
  std::string list = absl::StrJoin(names.begin(), std::next(names.begin(), shown), separator);
  if (shown < names.size()) absl::StrAppendFormat(&list, " and %d more", names.size() - shown);
  return list;
}

Stall Examine(const World& world, const Wait& wait, Instant now) {
  std::vector<int> arrived;
  std::vector<int> elsewhere;
  std::vector<int> missing;
  std::set<std::string> hosts;
  std::vector<std::string> absences;
  for (const int rank :
       ExpandRanks(wait.activity.ranks(), world.members().size()).value_or(std::vector<int>())) {
    const Member* member = world.members()[rank];
    const std::optional<Wait> own = member != nullptr ? WaitOf(*member) : std::nullopt;
    if (member == nullptr) {
      missing.push_back(rank);
      absences.push_back(absl::StrFormat("rank %d has left", rank));
    } else if ((own && SameOperation(own->activity, wait.activity)) ||
               HasPassed(*member, wait.activity)) {
      arrived.push_back(rank);
      hosts.insert(member->process().host());
    } else if (own) {
      elsewhere.push_back(rank);
      absences.push_back(member->Describe() + " is in " + own->activity.operation());
    } else {
      missing.push_back(rank);
      absences.push_back(member->Describe() + " has not arrived" +
                         (member->link == nullptr ? ", and is not connected" : ""));
    }
  }
  if (absences.empty()) absences.emplace_back("none is missing, so suspect the network");

  Stall stall;
  stall.set_operation(wait.activity.operation());
  stall.set_seconds(ToSeconds(now - wait.since));
  *stall.mutable_arrived() = CompressRanks(arrived);
  *stall.mutable_elsewhere() = CompressRanks(elsewhere);
  *stall.mutable_missing() = CompressRanks(missing);
  stall.set_description(absl::StrFormat("%s: ranks %s have arrived, on %s; %s", stall.operation(),
                                        FormatRanks(stall.arrived()), ListSome(hosts, ", "),
                                        ListSome(absences, "; ")));
  return stall;
}

}  // namespace

void NoteActivity(Member& member, const v1::Activity& activity, Instant now) {
  if (activity.ByteSizeLong() > kMaxActivityBytes) return;
  const std::string operation = Printable(activity.operation());
  if (!member.activity.waiting() || member.activity.operation() != operation) {
    member.activity_since = now;
  }
  member.activity = activity;
  member.activity.set_operation(operation);
}

std::vector<Stall> FindStalls(const World& world, Instant now) {
  std::vector<Wait> waits;
  for (const Member* member : world.members()) {
    std::optional<Wait> wait = member != nullptr ? WaitOf(*member) : std::nullopt;
    if (wait && now - wait->since >= kShortestStall) waits.push_back(*std::move(wait));
  }
  std::ranges::stable_sort(waits, {}, &Wait::since);
  std::vector<Stall> stalls;
  while (!waits.empty() && stalls.size() < kMostStalls) {
    const Wait oldest = waits.front();
    stalls.push_back(Examine(world, oldest, now));
    std::erase_if(waits,
                  [&](const Wait& wait) { return SameOperation(wait.activity, oldest.activity); });
  }
  return stalls;
}

std::optional<Stall> FindStallOf(const Member& member, Instant now) {
  const std::optional<Wait> wait = WaitOf(member);
  if (!wait) return std::nullopt;
  return Examine(*member.world, *wait, now);
}

Stall DescribeJoin(const Gathering& gathering, Instant now) {
  const v1::Registration::Join& terms = gathering.terms();
  Instant since = now;
  std::set<std::string> hosts;
  std::vector<int> arrived;
  for (const Member* member : gathering.members()) {
    since = std::min(since, member->free_since);
    hosts.insert(member->process().host());
    const v1::Registration::Join& join = member->registration.join();
    if (join.has_rank()) arrived.push_back(join.rank());
  }

  Stall stall;
  stall.set_operation(absl::StrFormat("joining world '%s'", terms.world()));
  stall.set_seconds(ToSeconds(now - since));
  std::string text =
      absl::StrFormat("%s: %d of %d have arrived, on %s", stall.operation(),
                      gathering.members().size(), terms.size(), ListSome(hosts, ", "));
  if (arrived.size() == gathering.members().size()) {
    std::ranges::sort(arrived);
    std::vector<int> missing;
    std::ranges::set_difference(AllRanks(terms.size()).global_ranks(), arrived,
                                std::back_inserter(missing));
    *stall.mutable_arrived() = CompressRanks(arrived);
    *stall.mutable_missing() = CompressRanks(missing);
    absl::StrAppendFormat(&text, ", as ranks %s; ranks %s have not", FormatRanks(stall.arrived()),
                          FormatRanks(stall.missing()));
  }
  stall.set_description(text);
  return stall;
}

}  // namespace muster::coordinator
