#pragma once

#include "worker/daemon/job/model_file.h"
#include "worker/data/load.h"
#include "worker/tree/train.h"

namespace muster {

// How to load the data that Train will get with these arguments, which must outlive the result.
// `base` may be null.
inline LoadOptions LoadOptionsFor(const TrainParams& params, const TrainingMesh& mesh, bool on_gpu,
                                  const Model* base) {
  return {.label_kind = params.label_kind(),
          .num_class = params.num_class,
          .binning = params.binning,
          .row_blocks = mesh.rows.size(),
          .row_block = mesh.rows.rank(),
          .base = base != nullptr ? std::optional(AsBase(*base)) : std::nullopt,
          .training_bytes = [&params, &mesh, on_gpu](const ShardSize& size) {
            return HostBytesToTrain(size, params, mesh, on_gpu);
          }};
}

}  // namespace muster
