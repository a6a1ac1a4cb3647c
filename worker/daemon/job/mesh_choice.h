// The mesh for a job on CPUs that names none.
#pragma once

#include "worker/data/load.h"
#include "worker/tree/params.h"

namespace muster {

// A job's workers, as the weakest of them.
struct Workers {
  int count = 1;
  int threads = 1;
  double memory_bytes = 0;  // Its share of its host's.
  bool on_one_host = true;
};

// The number of feature blocks with which a tree is estimated to take least time. It divides the
// workers. More feature blocks exchange fewer histograms, but give each worker more rows to keep
// and to partition; they are chosen only if those rows leave most of its memory free.
int ChooseFeatureBlocks(const ShardSize& table, int features, const TrainParams& params,
                        const Workers& workers);

}  // namespace muster
