#pragma once

#include <atomic>
#include <deque>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include <absl/status/statusor.h>

#include "worker/member/session.h"
#include "worker/tree/model/model.h"

namespace muster {

// A rank's dealings with the coordinator about its job, in one epoch. The calls that wait do so for
// as long as the coordinator is away.
//
// Every rank keeps its trees, so none is lost while one rank lives. Rank 0 sends them in the
// background as training goes on, and the others when the epoch has been cut short.
class JobReporter {
 public:
  JobReporter(Session& session, const Epoch& epoch);

  const v1::EpochStart& start() const { return epoch_.start(); }

  // For rank 0: the inputs of the job's first epoch, which are `now` in that one.
  absl::StatusOr<v1::Inputs> SettleInputs(const v1::Inputs& now);
  // For rank 0: the texts of the trees that earlier epochs have stored.
  absl::StatusOr<std::vector<std::string>> FetchTrees();

  // Neither blocks. Call the first once, and then the second for each new round.
  void RecordLoad(const v1::Progress& progress);
  void RecordRound(const v1::Progress& progress, bool evaluated, std::span<const Tree> round);
  // Sends whatever trees the coordinator lacks. Nothing can be recorded afterwards.
  void HandInTrees();

  absl::Status SendResult(const v1::Progress& progress, std::string_view model);

 private:
  struct Round {
    v1::Progress progress;
    bool evaluated;  // Otherwise its metrics are an earlier round's.
    std::vector<Tree> trees;
  };

  // The background thread.
  void KeepSending(const std::stop_token& stop);
  // Sends the rounds that have been recorded by now, and learns which are stored.
  absl::Status CatchUp();
  // Adds the metrics of the epoch's rounds from `first` up to `end`, or up to the latest.
  void AddCurves(size_t first, size_t end, v1::Progress& progress);
  absl::Status SendCheckpoint(v1::Checkpoint checkpoint, std::string_view text);
  absl::StatusOr<std::vector<std::string>> Send(v1::Request request);

  Session& session_;
  const Epoch& epoch_;
  std::atomic<int> stored_rounds_;  // As far as is known. Changed by whichever thread sends trees.

  std::mutex mutex_;
  std::deque<Round> rounds_;  // From the epoch's first. An element never moves or changes.
  std::jthread sender_;       // Last, so that it is joined first.
};

}  // namespace muster
