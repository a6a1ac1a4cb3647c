// Stands in for cuda_gpu.cu in a build without the CUDA toolkit.

#include "worker/tree/cuda/open_gpu.h"

namespace muster {

int CountGpus() { return 0; }

absl::StatusOr<std::shared_ptr<Gpu>> OpenGpu(int /*device*/) {
  return absl::FailedPreconditionError("this muster was built without the CUDA toolkit");
}

}  // namespace muster
