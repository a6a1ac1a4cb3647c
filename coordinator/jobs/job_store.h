#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "coordinator/state/journal.h"
#include "proto/member.pb.h"
#include "proto/monitor.pb.h"

namespace muster::coordinator {

// Jobs, their trees and their models in the journal. A job's key is its position in the order of
// submission.
class JobStore {
 public:
  explicit JobStore(Journal& journal) : journal_(journal) {}

  absl::StatusOr<std::map<int64_t, v1::Job>> Load();
  // A finished job keeps only its model, and that only if it has succeeded.
  void Save(int64_t position, const v1::Job& job);
  void Erase(int64_t position);

  // A job need not have one.
  absl::StatusOr<std::map<int64_t, monitor::History>> LoadHistories();
  void SaveHistory(int64_t position, const monitor::History& history);

  // Stores `inputs` unless the job has some. Returns the job's, serialised.
  absl::StatusOr<std::string> SettleInputs(int64_t position, const v1::Inputs& inputs);

  void WriteTrees(int64_t position, int first_round, int rounds, std::string text);
  // The reply to FetchTrees.
  absl::StatusOr<std::vector<std::string>> ReadTrees(int64_t position, int first_round,
                                                     int end_round);

  absl::Status WriteChunk(int64_t position, const v1::ModelChunk& chunk);
  // DATA_LOSS unless a chunk starts at `offset`.
  absl::StatusOr<v1::ModelChunk> ReadChunk(int64_t position, int64_t offset);
  // DATA_LOSS unless the chunks cover exactly `size` bytes.
  absl::Status CheckModel(int64_t position, int64_t size);
  void EraseModel(int64_t position) { journal_.Erase(Kind::kModelChunk, position); }

 private:
  Journal& journal_;
};

}  // namespace muster::coordinator
