#include "worker/data/memory_budget.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "common/status.h"
#include "worker/data/cells.h"

namespace muster {
namespace {

namespace fs = std::filesystem;

double AvailableBytes() {
  std::ifstream info("/proc/meminfo");
  for (std::string word; info >> word;) {
    if (double kibibytes = 0; word == "MemAvailable:" && info >> kibibytes) return kibibytes * 1024;
  }
  return kInfinity;
}

// A group is bound by the limits of those above it too.
double ControlGroupBytes() {
  double least = kInfinity;
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const bool is_unified = line.starts_with("0::");
    if (!is_unified && line.find(":memory:") == line.npos) continue;
    const fs::path root = is_unified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/memory";
    for (fs::path group = line.substr(line.find('/') + 1);; group = group.parent_path()) {
      std::ifstream limit(root / group / (is_unified ? "memory.max" : "memory.limit_in_bytes"));
      if (double bytes = 0; limit >> bytes) least = std::min(least, bytes);
      if (!group.has_relative_path()) break;
    }
  }
  return least;
}

std::string FormatBytes(double bytes) {
  return bytes < 0x1p30 ? absl::StrFormat("%.0f MiB", bytes / 0x1p20)
                        : absl::StrFormat("%.1f GiB", bytes / 0x1p30);
}

}  // namespace

MemoryBudget::MemoryBudget(int64_t bytes)
    : bytes_(bytes > 0 ? bytes : std::min(AvailableBytes(), ControlGroupBytes())) {}

absl::Status MemoryBudget::Check(double needed_bytes, const Peers& peers) const {
  struct Need {
    std::array<char, HOST_NAME_MAX + 1> host;
    double bytes;
  };
  Need mine{.bytes = needed_bytes};
  gethostname(mine.host.data(), mine.host.size() - 1);
  MUSTER_ASSIGN_OR_RETURN(std::vector<Need> needs, peers.Gather(std::vector{mine}));
  std::erase_if(needs, [&](const Need& need) { return need.host != mine.host; });
  double total = 0;
  for (const Need& need : needs) total += need.bytes;
  if (total <= bytes_) return peers.FirstError(absl::OkStatus());
  return peers.FirstError(Error(
      absl::StatusCode::kResourceExhausted,
      "the job needs about %s of memory for the %d worker%s on %s, where %s is available; spread "
      "the rows over more hosts, or use fewer features, bins or leaves",
      FormatBytes(total), needs.size(), needs.size() == 1 ? "" : "s", mine.host.data(),
      FormatBytes(bytes_)));
}

}  // namespace muster
