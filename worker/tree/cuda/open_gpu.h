#pragma once

#include <memory>

#include <absl/status/statusor.h>

namespace muster {

class Gpu;

// The number of visible GPUs: 0 without a driver or in a build without CUDA. Initialises CUDA in
// this process.
int CountGpus();

// Makes the GPU current for this thread, which must be the only one to use it.
absl::StatusOr<std::shared_ptr<Gpu>> OpenGpu(int device);

}  // namespace muster
