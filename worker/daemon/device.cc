#include "worker/daemon/device.h"

#include <unistd.h>

#include <cerrno>
#include <numeric>
#include <string>

#include <absl/strings/numbers.h>

#include "common/process.h"
#include "common/status.h"
#include "worker/tree/cuda/open_gpu.h"

namespace muster {
namespace {

absl::StatusOr<int> CountGpusInChild() {
  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child < 0) return absl::ErrnoToStatus(errno, "cannot start a process");
  if (child == 0) {
    DieWithParent(parent);
    _exit(CountGpus());
  }
  const ProcessExit exit = AwaitExit(child);
  Reap(child);
  if (exit.signal == 0) return exit.code;
  return Error(absl::StatusCode::kInternal, "the process that counts GPUs %s", exit.Describe());
}

}  // namespace

absl::StatusOr<DeviceChoice> ParseDeviceChoice(std::string_view text) {
  using Kind = DeviceChoice::Kind;
  if (text == "auto") return DeviceChoice{.kind = Kind::kAuto};
  if (text == "cpu") return DeviceChoice{.kind = Kind::kCpu};
  if (text == "cuda") return DeviceChoice{.kind = Kind::kCuda};
  constexpr std::string_view kPrefix = "cuda:";
  if (int index = 0; text.starts_with(kPrefix) &&
                     absl::SimpleAtoi(std::string(text.substr(kPrefix.size())), &index) &&
                     index >= 0) {
    return DeviceChoice{.kind = Kind::kCuda, .index = index};
  }
  return InvalidArgument("the device '%s' is not auto, cpu, cuda or cuda:N", text);
}

absl::StatusOr<std::vector<int>> SelectGpus(const DeviceChoice& choice, int visible) {
  if (choice.kind == DeviceChoice::Kind::kCpu) return std::vector<int>();
  if (choice.kind == DeviceChoice::Kind::kCuda && visible == 0) {
    return absl::FailedPreconditionError(
        "--device cuda: no GPU is visible, or Muster was built without CUDA");
  }
  if (choice.index >= visible) {
    return Error(absl::StatusCode::kFailedPrecondition,
                 "--device cuda:%d: the visible GPUs are 0 to %d", *choice.index, visible - 1);
  }
  if (choice.index) return std::vector{*choice.index};
  std::vector<int> all(visible);
  std::iota(all.begin(), all.end(), 0);
  return all;
}

absl::StatusOr<std::vector<int>> FindGpus(const DeviceChoice& choice) {
  if (choice.kind == DeviceChoice::Kind::kCpu) return std::vector<int>();
  MUSTER_ASSIGN_OR_RETURN(const int visible, CountGpusInChild());
  return SelectGpus(choice, visible);
}

}  // namespace muster
