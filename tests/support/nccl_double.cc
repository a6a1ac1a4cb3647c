#include "tests/support/nccl_double.h"

#include <dlfcn.h>

#include <stdexcept>
#include <string_view>

#include "tests/support/ranks.h"

namespace muster {
namespace {

constexpr std::string_view kLibrary = MUSTER_NCCL_DOUBLE;

// The double is never linked, or its symbols would displace those of a real libnccl.
template <typename Result>
Result CallDouble(const char* name) {
  void* library = dlopen(MUSTER_NCCL_DOUBLE, RTLD_NOW | RTLD_LOCAL);
  void* function = library != nullptr ? dlsym(library, name) : nullptr;
  if (function == nullptr) throw std::runtime_error(dlerror());
  return reinterpret_cast<Result (*)()>(function)();
}

}  // namespace

std::optional<CommunicatorOptions> NcclDoubleOptions() {
  if (kLibrary.empty()) return std::nullopt;
  CommunicatorOptions options = TestCommunicatorOptions();
  options.memory = Memory::kCuda;
  options.nccl_library = kLibrary;
  options.cuda_runtime = CallDouble<CudaRuntime*>("DoubleCudaRuntime");
  return options;
}

int NcclDoubleOpenHandles() { return CallDouble<int>("DoubleOpenHandles"); }

}  // namespace muster
