#include "worker/data/ranks/memory_budget.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <fstream>
#include <string>
#include <vector>

#include "common/container_limits.h"
#include "common/status.h"
#include "worker/data/cells/cells.h"

namespace muster {
namespace {

double AvailableBytes() {
  std::ifstream info("/proc/meminfo");
  for (std::string word; info >> word;) {
    if (double kibibytes = 0; word == "MemAvailable:" && info >> kibibytes) return kibibytes * 1024;
  }
  return kInfinity;
}

std::string FormatBytes(double bytes) {
  return bytes < 0x1p30 ? absl::StrFormat("%.0f MiB", bytes / 0x1p20)
                        : absl::StrFormat("%.1f GiB", bytes / 0x1p30);
}

}  // namespace

MemoryBudget::MemoryBudget(int64_t bytes)
    : bytes_(bytes > 0 ? bytes : std::min(AvailableBytes(), MemoryLimitBytes())) {}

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
