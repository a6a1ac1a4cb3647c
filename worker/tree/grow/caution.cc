#include "worker/tree/grow/caution.h"

#include <algorithm>
#include <chrono>
#include <cstdint>

#include "common/clock.h"
#include "common/status.h"

namespace muster {
namespace {

// Against the second, the first takes a third more rounds and builds a tenth fewer histograms.
constexpr int kForCheapRounds = 4;
constexpr int kForDearRounds = 2;
constexpr Duration kCheapRound = std::chrono::microseconds(300);
constexpr int kTimings = 4;

}  // namespace

absl::StatusOr<int> ChooseCaution(const TrainingMesh& mesh, bool on_gpu) {
  if (on_gpu) return kForDearRounds;
  // A round waits for the other ranks twice.
  Duration quickest = Duration::max();
  for (int timing = 0; timing < kTimings; ++timing) {
    const Instant start = Now();
    MUSTER_RETURN_IF_ERROR(mesh.host_world.Barrier(nullptr));
    MUSTER_RETURN_IF_ERROR(mesh.host_world.Barrier(nullptr));
    quickest = std::min<Duration>(quickest, Now() - start);
  }
  int32_t caution = quickest < kCheapRound ? kForCheapRounds : kForDearRounds;
  MUSTER_RETURN_IF_ERROR(
      mesh.host_world.AllReduce(&caution, &caution, 1, DataType::kInt32, ReduceOp::kMin, nullptr));
  return caution;
}

}  // namespace muster
