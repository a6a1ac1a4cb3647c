#include "common/container_limits.h"

#include <sched.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <limits>
#include <string>
#include <thread>
#include <vector>

#include <absl/strings/match.h>
#include <absl/strings/str_split.h>

namespace muster {
namespace {

namespace fs = std::filesystem;

constexpr double kNoLimit = std::numeric_limits<double>::infinity();

// The folders of this process's groups and of all above them, whose limits bind it too.
std::vector<fs::path> GroupsFor(const std::string& controller) {
  const fs::path mounts = "/sys/fs/cgroup";
  std::vector<fs::path> folders;
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    // As in "4:cpu,cpuacct:/a/b". Version 2 names no controllers.
    const std::vector<std::string> fields = absl::StrSplit(line, absl::MaxSplits(':', 2));
    const std::string& controllers = fields.at(1);
    if (!controllers.empty() && !absl::StrContains("," + controllers + ",", "," + controller + ","))
      continue;
    folders.push_back(controllers.empty() ? mounts : mounts / controller);
    for (const fs::path& step : fs::path(fields.at(2)).relative_path()) {
      folders.push_back(folders.back() / step);
    }
  }
  return folders;
}

// The file's number at `position`. An absent file, "max" and -1 all stand for no limit.
double ReadLimit(const fs::path& path, int position = 0) {
  std::ifstream file(path);
  double number = 0;
  for (int i = 0; i <= position; ++i) file >> number;
  return file && number > 0 ? number : kNoLimit;
}

double CoresFor(double quota, double period) {
  return period == kNoLimit ? kNoLimit : std::ceil(quota / period);
}

int AllowedCores() {
  cpu_set_t allowed;
  // It fails on a host with more cores than the set holds.
  if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0) return CPU_COUNT(&allowed);
  return static_cast<int>(std::thread::hardware_concurrency());
}

}  // namespace

double MemoryLimitBytes() {
  double bytes = kNoLimit;
  for (const fs::path& group : GroupsFor("memory")) {
    bytes = std::min(
        {bytes, ReadLimit(group / "memory.max"), ReadLimit(group / "memory.limit_in_bytes")});
  }
  return bytes;
}

int UsableCores() {
  double cores = AllowedCores();
  for (const fs::path& group : GroupsFor("cpu")) {
    cores = std::min(
        {cores, CoresFor(ReadLimit(group / "cpu.max"), ReadLimit(group / "cpu.max", 1)),
         CoresFor(ReadLimit(group / "cpu.cfs_quota_us"), ReadLimit(group / "cpu.cfs_period_us"))});
  }
  return static_cast<int>(cores);
}

}  // namespace muster
