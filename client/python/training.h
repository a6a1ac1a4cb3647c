// Loading and training inside the calling process.
#pragma once

#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "client/python/settings.h"
#include "worker/member/world.h"
#include "worker/tree/train.h"

namespace muster::python {

// The processes that train together.
struct Ranks {
  World* world = nullptr;
  Group group;
};

struct Training {
  GivenParams params;
  DataSource source;
  const Model* base = nullptr;
  std::optional<Ranks> ranks;  // None for a process on its own.
  RoundCallback on_round;
  // Ends the training on every rank, and leaves their group unusable.
  std::stop_token stop;
};

struct Trained {
  TrainResult result;
  std::vector<std::string> notes;
};

// Called by every rank.
absl::StatusOr<Trained> TrainHere(const Training& training);

}  // namespace muster::python
