#include "coordinator/members/topology.h"

#include <algorithm>
#include <compare>
#include <string_view>
#include <tuple>

#include <absl/strings/ascii.h>

namespace muster::coordinator {
namespace {

// Takes the digits off the front of `text`, and returns them without leading zeros.
std::string_view TakeNumber(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  return digits.substr(std::min(digits.find_first_not_of('0'), digits.size()));
}

// Runs of digits compare as numbers. Only equal strings compare equal.
std::strong_ordering CompareNaturally(std::string_view a, std::string_view b) {
  const std::strong_ordering bytewise = a <=> b;
  if (bytewise == 0) return bytewise;
  while (!a.empty() && !b.empty()) {
    if (absl::ascii_isdigit(a.front()) && absl::ascii_isdigit(b.front())) {
      const std::string_view x = TakeNumber(a);
      const std::string_view y = TakeNumber(b);
      if (x != y) return std::tuple(x.size(), x) <=> std::tuple(y.size(), y);
    } else {
      if (a.front() != b.front()) return a.front() <=> b.front();
      a.remove_prefix(1);
      b.remove_prefix(1);
    }
  }
  return a.size() != b.size() ? a.size() <=> b.size() : bytewise;
}

}  // namespace

bool TopologyOrder::operator()(const Member* a, const Member* b) const {
  const v1::Process& x = a->process();
  const v1::Process& y = b->process();
  for (const auto label : {&v1::Process::zone, &v1::Process::rack, &v1::Process::host}) {
    if (const auto order = CompareNaturally((x.*label)(), (y.*label)()); order != 0) {
      return order < 0;
    }
  }
  return std::tuple(x.device_index(), x.pid(), a->incarnation()) <
         std::tuple(y.device_index(), y.pid(), b->incarnation());
}

std::vector<Member*> AssignRanks(std::vector<Member*> members) {
  std::vector<Member*> by_rank(members.size());
  std::erase_if(members, [&](Member* member) {
    const v1::Registration::Join& join = member->registration.join();
    if (join.has_rank()) by_rank[join.rank()] = member;
    return join.has_rank();
  });
  std::ranges::sort(members, TopologyOrder());
  auto next = members.begin();
  for (Member*& place : by_rank) {
    if (place == nullptr) place = *next++;
  }
  return by_rank;
}

}  // namespace muster::coordinator
