// A feature's type, encoding and bins, from its cells in the sampled rows of all ranks.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "worker/data/bins/binning.h"
#include "worker/data/cells/vocabulary.h"
#include "worker/data/dataset.h"
#include "worker/data/options.h"
#include "worker/data/ranks/packing.h"

namespace muster {

// A column's cells, in no order.
struct Tally {
  SampledValues numbers;  // With the missing values.
  int64_t num_times = 0;  // Of the numbers, those that their file says are times.
  WordMap<int64_t> word_counts;

  void PackTo(std::string& out) const;
  void AddPacked(Unpacker& in);
};

struct FeatureRequest {
  bool is_categorical = false;
  bool is_spelt = false;  // Its numbers are read as words, if the format spells them.
  const FeatureEncoding* encoding = nullptr;  // If it is already decided.
};

struct FeaturePlan {
  enum class State {
    kReady,
    kNeedsSpelling,  // Plan again from the column read as Content::kSpelling.
    kHasMisfits,     // The encoding refuses some cells. Reading with it will say where.
  };

  State state = State::kReady;
  FeatureEncoding encoding;
  BinChoice choice;

  void PackTo(std::string& out) const;
  static FeaturePlan Unpack(Unpacker& in);
};

FeaturePlan PlanFeature(Tally tally, const FeatureRequest& request, const BinningParams& params);

}  // namespace muster
