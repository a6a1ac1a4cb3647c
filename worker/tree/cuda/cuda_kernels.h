#pragma once

#include <memory>

#include "worker/tree/kernels.h"
#include "worker/tree/mesh.h"

namespace muster {

class Gpu;

// An estimate of the memory that everything but histograms takes.
int64_t GpuBytesForRows(const Dataset& data, const TrainParams& params);

// Kernels that keep the rows on `gpu`. The arguments outlive them. A failure is left for Allocate
// to report, which can then say how much memory the whole job needs.
std::unique_ptr<Kernels> MakeCudaKernels(const KernelInputs& inputs, Gpu& gpu,
                                         const TrainingMesh& mesh);

}  // namespace muster
