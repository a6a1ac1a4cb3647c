#pragma once

#include "worker/comm/communicator.h"
#include "worker/tree/histogram_layout.h"

namespace muster {

// This rank's place in a rows x features mesh. World ranks are laid out row-major, so rank w holds
// row block w / F and feature block w % F, where F = world.size() / rows.size(). A communicator of
// one rank is never given the device's data, so a GPU on its own needs no NCCL.
struct TrainingMesh {
  Communicator& world;       // Every rank; in GPU memory when training on a GPU.
  Communicator& rows;        // The ranks with this rank's features, in row-block order; likewise.
  Communicator& host_world;  // Every rank, in host memory. On CPUs it may be `world` itself.

  MeshPlace place() const {
    const int feature_blocks = world.size() / rows.size();
    return {rows.size(), rows.rank(), feature_blocks, world.rank() % feature_blocks};
  }
};

}  // namespace muster
