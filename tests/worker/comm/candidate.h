#pragma once

#include <cstddef>
#include <cstdint>

#include "worker/comm/best_records.h"

namespace muster {

// A record for the best-record reduction.
struct Candidate {
  double gain;
  int32_t feature;
  int32_t rank;

  struct Better {
    MUSTER_HOST_DEVICE bool operator()(const Candidate& a, const Candidate& b) const {
      return a.gain != b.gain ? a.gain > b.gain : a.feature < b.feature;
    }
  };
};

// Only in a build with CUDA.
absl::Status ReduceCandidatesOnGpu(Communicator& comm, Candidate* candidates, Candidate* scratch,
                                   size_t count, Stream stream);

}  // namespace muster
