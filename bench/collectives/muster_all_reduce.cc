// muster_all_reduce BACKEND pinned|free in-place|apart BYTES...
#include <sched.h>

#include <stdexcept>

#include "bench/collectives/timing.h"
#include "tests/support/rank_processes.h"

namespace {

// Keeps this process to the rank-th of the cores that it may use.
void Pin(int rank) {
  cpu_set_t cores;
  sched_getaffinity(0, sizeof(cores), &cores);
  for (int core = 0, seen = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &cores) && seen++ != rank) CPU_CLR(core, &cores);
  }
  sched_setaffinity(0, sizeof(cores), &cores);
}

}  // namespace

int main(int argc, char** argv) {
  using namespace muster;
  const bool in_place = std::string(argv[3]) == "in-place";
  return std::ranges::max(RunProcesses(2, [&](TestRank& self) {
    if (std::string(argv[2]) == "pinned") Pin(self.rank());
    const auto comm = self.Open(self.all_ranks(), {.backend = argv[1]});
    std::vector<float> output;
    TimeSizes(self.rank(), {argv + 4, argv + argc}, [&](std::vector<float>& data) {
      output.assign(in_place ? 0 : data.size(), 0);
      return [&] {
        float* result = in_place ? data.data() : output.data();
        const absl::Status status = comm->AllReduce(data.data(), result, data.size(),
                                                    DataType::kFloat32, ReduceOp::kSum, nullptr);
        if (!status.ok()) throw std::runtime_error(status.ToString());
        return result;
      };
    });
  }));
}
