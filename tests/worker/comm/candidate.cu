#include "tests/worker/comm/candidate.h"

namespace muster {

absl::Status ReduceCandidatesOnGpu(Communicator& comm, Candidate* candidates, Candidate* scratch,
                                   size_t count, Stream stream) {
  return ReduceBestRecords(comm, candidates, scratch, count, Candidate::Better(), stream,
                           CudaForEach{stream});
}

}  // namespace muster
