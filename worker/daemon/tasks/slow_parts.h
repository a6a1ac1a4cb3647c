// Telling slow ranks and links from their measured speeds.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "proto/task.pb.h"

namespace muster {

// Something that moves bytes. Only parts of one kind are compared.
struct Part {
  enum Kind {
    kMemory,
    kSharedMemoryLink,
    kLocalLink,  // Within a host, between GPUs or between containers.
    kRemoteLink,
  };

  Kind kind;
  // World ranks: the same one twice for a rank's memory.
  int first;
  int second;
  int axis = 0;      // Of a link.
  double speed = 0;  // Bytes per second.
};

// Each part's speed over the upper quartile of its kind.
std::vector<double> RelativeSpeeds(std::span<const Part> parts);

// The positions of the parts far below their kind's upper quartile, worst first.
std::vector<size_t> FindSlowParts(std::span<const Part> parts);

// A rank is slow if its memory is, or if it has several links and all are. A slow link is named
// only if neither of its ranks is.
std::vector<v1::CheckReport::Finding> NameSlowParts(std::span<const Part> parts);

}  // namespace muster
