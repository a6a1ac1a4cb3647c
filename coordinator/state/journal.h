#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <future>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <absl/status/statusor.h>

#include "common/clock.h"
#include "coordinator/state/database.h"

namespace muster::coordinator {

// What a record holds, and its owner and key. The numbers are part of the state's format.
enum class Kind {
  kJob = 1,          // v1::Job, by its position.
  kInputs = 2,       // v1::Inputs, by job.
  kTrees = 3,        // state::Trees, by job and first round.
  kModelChunk = 4,   // Bytes, by job and offset.
  kMember = 5,       // state::Member, by incarnation.
  kReply = 6,        // v1::Event, by member and request id.
  kGroup = 7,        // state::Group, by epoch and name.
  kValue = 8,        // Bytes, by epoch and key.
  kReservation = 9,  // state::Reservation, by epoch.
  kLastEpoch = 10,   // Nothing. Its owner is the latest epoch.
  kHistory = 11,     // monitor::History, by job.
  kLastCheck = 12,   // monitor::Check.
};

// The coordinator's records, each with a checksum. Changes are queued, and written in the
// background, many to a transaction. Whatever would reveal a change is held back until that is on
// disk, so a crash loses only what nobody has heard of. A transaction begins only in Poll, Sync and
// the reads: the changes between two of those are stored together or not at all. Not thread-safe.
class Journal {
 public:
  struct Record {
    uint64_t owner = 0;
    std::string key;
    std::string value;
  };

  // Unless `durable`, nothing is held back, and only jobs are written, to keep them out of memory.
  Journal(Database database, bool durable) : database_(std::move(database)), durable_(durable) {}

  bool durable() const { return durable_; }
  // Why the latest transaction failed. It is tried again, with the changes made since.
  const absl::Status& status() const { return status_; }

  void Put(Kind kind, uint64_t owner, std::string key, std::string value);
  // Without a key, all of the owner's records of that kind.
  void Erase(Kind kind, uint64_t owner, std::optional<std::string> key = std::nullopt);

  // Runs `action` once the changes so far, and those until the next Release, are on disk. Actions
  // run in order, and must not use the journal.
  template <typename Action>
  void Then(Action action) {
    if (!durable_) return action();
    open_.actions.emplace_back(std::move(action));
  }
  // Runs the actions that need not wait.
  void Release();
  // Finishes the running transaction if it is over, and begins the next. Never waits. At the end of
  // that one, its thread calls any `on_written`, as a sign to poll again.
  void Poll(Instant now, std::function<void()> on_written = nullptr);
  // Waits until all changes are on disk and all actions have run.
  absl::Status Sync();

  // Both begin with Sync. DATA_LOSS: a record is damaged.
  absl::StatusOr<std::optional<std::string>> Get(Kind kind, uint64_t owner, const std::string& key);
  absl::StatusOr<std::vector<Record>> GetAll(Kind kind);

  // For a record that was read, and makes no sense.
  absl::Status Damaged(Kind kind) const;

 private:
  struct Change {
    Kind kind;
    uint64_t owner;
    std::optional<std::string> key;
    std::optional<std::string> value;  // Absent to erase.
  };
  struct Batch {
    std::vector<Change> changes;
    std::vector<std::function<void()>> actions;
  };

  void Queue(Change change);
  // Adds the open batch to the closed one.
  void CloseBatch();
  absl::Status WriteClosedBatch();
  absl::Status Write(const Change& change);
  void Finish(const absl::Status& outcome);
  absl::StatusOr<std::vector<Record>> Read(Kind kind, const char* sql,
                                           std::initializer_list<Database::Value> values);

  Database database_;
  const bool durable_;
  Batch open_;
  Batch closed_;  // Being written, or to be tried again.
  absl::Status status_;
  Instant last_try_;
  std::atomic<bool> written_ = false;  // Set just before `writing_` is ready.
  std::future<absl::Status> writing_;  // Last, so that it is awaited first.
};

}  // namespace muster::coordinator
