#include "worker/daemon/tasks/slow_parts.h"

#include <algorithm>
#include <map>
#include <string>

#include <absl/strings/str_format.h>

namespace muster {
namespace {

using Finding = v1::CheckReport::Finding;

// Healthy shared memory varies fourfold with the caches that two ranks have in common.
double SlowShare(Part::Kind kind) { return kind == Part::kSharedMemoryLink ? 0.1 : 1.0 / 3; }

// Not the median, which one slow rank in a small ring would drag down.
std::map<Part::Kind, double> UsualSpeeds(std::span<const Part> parts) {
  std::map<Part::Kind, std::vector<double>> by_kind;
  for (const Part& part : parts) by_kind[part.kind].push_back(part.speed);
  std::map<Part::Kind, double> usual;
  for (auto& [kind, speeds] : by_kind) {
    std::ranges::sort(speeds);
    usual[kind] = speeds[speeds.size() * 3 / 4];
  }
  return usual;
}

Finding MakeFinding(Finding::Kind kind, std::initializer_list<int> ranks, std::string detail) {
  Finding finding;
  finding.set_kind(kind);
  finding.mutable_ranks()->Assign(ranks.begin(), ranks.end());
  finding.set_detail(std::move(detail));
  return finding;
}

}  // namespace

std::vector<double> RelativeSpeeds(std::span<const Part> parts) {
  const std::map<Part::Kind, double> usual = UsualSpeeds(parts);
  std::vector<double> shares;
  for (const Part& part : parts) shares.push_back(part.speed / usual.at(part.kind));
  return shares;
}

std::vector<size_t> FindSlowParts(std::span<const Part> parts) {
  const std::vector<double> shares = RelativeSpeeds(parts);
  const auto share = [&](size_t i) { return shares[i]; };
  std::vector<size_t> slow;
  for (size_t i = 0; i < parts.size(); ++i) {
    if (share(i) < SlowShare(parts[i].kind)) slow.push_back(i);
  }
  std::ranges::stable_sort(slow, {}, share);
  return slow;
}

std::vector<Finding> NameSlowParts(std::span<const Part> parts) {
  const std::map<Part::Kind, double> usual = UsualSpeeds(parts);
  const auto describe = [&](const Part& part) {
    return absl::StrFormat("%.3g GB/s, where %.3g is usual", part.speed / 1e9,
                           usual.at(part.kind) / 1e9);
  };
  std::map<int, std::string> slow_ranks;
  std::vector<Part> slow_links;
  for (const size_t i : FindSlowParts(parts)) {
    if (parts[i].kind == Part::kMemory) {
      slow_ranks[parts[i].first] = "it copies memory at " + describe(parts[i]);
    } else {
      slow_links.push_back(parts[i]);
    }
  }
  const auto is_explained = [&](const Part& link) {
    return slow_ranks.contains(link.first) || slow_ranks.contains(link.second);
  };

  std::map<int, int> links;
  std::map<int, int> unexplained;
  for (const Part& part : parts) {
    for (const int rank : {part.first, part.second}) links[rank] += part.kind != Part::kMemory;
  }
  std::erase_if(slow_links, is_explained);
  for (const Part& link : slow_links) {
    for (const int rank : {link.first, link.second}) {
      if (++unexplained[rank] == links[rank] && links[rank] > 1) {
        slow_ranks[rank] =
            absl::StrFormat("the best of its %d links carries %s", links[rank], describe(link));
      }
    }
  }
  std::erase_if(slow_links, is_explained);

  std::vector<Finding> findings;
  findings.reserve(slow_ranks.size() + slow_links.size());
  for (const auto& [rank, detail] : slow_ranks) {
    findings.push_back(MakeFinding(Finding::KIND_SLOW_RANK, {rank}, detail));
  }
  for (const Part& link : slow_links) {
    findings.push_back(MakeFinding(Finding::KIND_SLOW_LINK, {link.first, link.second},
                                   "it carries " + describe(link)));
  }
  return findings;
}

}  // namespace muster
