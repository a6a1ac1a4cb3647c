// A LightGBM configuration file, and the parameters in it.

#include <cstddef>
#include <cstdint>

#include "worker/tree/params.h"
#include "worker/tree/params/config.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  auto params = muster::ParseConfig({reinterpret_cast<const char*>(data), size}, "train.conf");
  if (!params.ok()) return 0;
  params->try_emplace("objective", "binary");
  muster::ParseTrainParams(*params).IgnoreError();
  return 0;
}
