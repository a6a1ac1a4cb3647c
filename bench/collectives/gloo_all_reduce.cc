// gloo_all_reduce ALGORITHM BYTES...
//
// Gloo's own algorithms, in place over TCP, in the asynchronous mode that Muster uses.
#include <unistd.h>

#include <filesystem>
#include <map>

#include <gloo/allreduce.h>
#include <gloo/allreduce_halving_doubling.h>
#include <gloo/allreduce_ring.h>
#include <gloo/allreduce_ring_chunked.h>
#include <gloo/math.h>
#include <gloo/rendezvous/context.h>
#include <gloo/rendezvous/file_store.h>
#include <gloo/transport/tcp/device.h>

#include "bench/collectives/timing.h"
#include "tests/support/rank_processes.h"

namespace muster {
namespace {

using Context = std::shared_ptr<gloo::Context>;

template <typename Algorithm>
AllReduceOnce FromClass(const Context& context, std::vector<float>& data) {
  auto algorithm = std::make_shared<Algorithm>(context, std::vector{data.data()}, data.size());
  return [algorithm, &data] {
    algorithm->run();
    return data.data();
  };
}

template <gloo::AllreduceOptions::Algorithm kAlgorithm>
AllReduceOnce FromFunction(const Context& context, std::vector<float>& data) {
  auto options = std::make_shared<gloo::AllreduceOptions>(context);
  options->setAlgorithm(kAlgorithm);
  options->setOutput(data.data(), data.size());
  options->setReduceFunction(
      static_cast<void (*)(void*, const void*, const void*, size_t)>(gloo::sum<float>));
  return [options, &data] {
    gloo::allreduce(*options);
    return data.data();
  };
}

void TimeRank(TestRank& self, const std::string& folder, std::span<char*> arguments) {
  const std::map<std::string, AllReduceOnce (*)(const Context&, std::vector<float>&)> algorithms = {
      {"ring", FromClass<gloo::AllreduceRing<float>>},
      {"ring-chunked", FromClass<gloo::AllreduceRingChunked<float>>},
      {"halving-doubling", FromClass<gloo::AllreduceHalvingDoubling<float>>},
      {"default", FromFunction<gloo::AllreduceOptions::Algorithm::RING>},
      {"bcube", FromFunction<gloo::AllreduceOptions::Algorithm::BCUBE>}};
  auto device = gloo::transport::tcp::CreateDevice("127.0.0.1");
  auto context = std::make_shared<gloo::rendezvous::Context>(self.rank(), self.size());
  gloo::rendezvous::FileStore store(folder);
  context->connectFullMesh(store, device);
  // An algorithm's buffers must outlive the peer's last message to them.
  AllReduceOnce current;
  TimeSizes(self.rank(), {arguments.begin() + 1, arguments.end()}, [&](std::vector<float>& data) {
    self.Synchronize();
    return current = algorithms.at(arguments[0])(context, data);
  });
  self.Synchronize();
}

}  // namespace
}  // namespace muster

int main(int argc, char** argv) {
  std::string folder = std::filesystem::temp_directory_path() / "muster-gloo-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) return 1;
  const std::vector<int> ends = muster::RunProcesses(2, [&](muster::TestRank& self) {
    muster::TimeRank(self, folder, std::span(argv, argc).subspan(1));
  });
  std::filesystem::remove_all(folder);
  return std::ranges::max(ends);
}
