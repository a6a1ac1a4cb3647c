#include "coordinator/state/journal.h"

#include <zlib.h>

#include <algorithm>
#include <iterator>

#include "common/log.h"
#include "common/status.h"

namespace muster::coordinator {
namespace {

constexpr Duration kRetryPause = std::chrono::seconds(1);

bool IsAboutJob(Kind kind) { return kind <= Kind::kModelChunk; }

int64_t Checksum(Kind kind, uint64_t owner, std::string_view key, std::string_view value) {
  const std::string head = absl::StrFormat("%d %d %s", static_cast<int>(kind), owner, key);
  uLong sum = 0;
  for (const std::string_view part : {std::string_view(head), value}) {
    sum = crc32_z(sum, reinterpret_cast<const Bytef*>(part.data()), part.size());
  }
  return static_cast<int64_t>(sum);
}

template <typename Item>
void MoveAll(std::vector<Item>& from, std::vector<Item>& to) {
  std::ranges::move(from, std::back_inserter(to));
  from.clear();
}

}  // namespace

void Journal::Put(Kind kind, uint64_t owner, std::string key, std::string value) {
  Queue({kind, owner, std::move(key), std::move(value)});
}

void Journal::Erase(Kind kind, uint64_t owner, std::optional<std::string> key) {
  Queue({kind, owner, std::move(key), std::nullopt});
}

void Journal::Queue(Change change) {
  if (durable_ || IsAboutJob(change.kind)) open_.changes.push_back(std::move(change));
}

void Journal::Release() {
  if (!open_.changes.empty()) return;
  MoveAll(open_.actions, closed_.actions);
  if (closed_.changes.empty()) Finish(absl::OkStatus());
}

void Journal::Poll(Instant now, std::function<void()> on_written) {
  if (writing_.valid()) {
    if (!written_) return Release();
    Finish(writing_.get());
  }
  if (status_.ok() ? open_.changes.empty() : now < last_try_ + kRetryPause) return Release();
  last_try_ = now;
  CloseBatch();
  written_ = false;
  writing_ = std::async(std::launch::async, [this, on_written = std::move(on_written)] {
    absl::Status outcome = WriteClosedBatch();
    written_ = true;
    if (on_written) on_written();
    return outcome;
  });
}

absl::Status Journal::Sync() {
  if (writing_.valid()) Finish(writing_.get());
  CloseBatch();
  Finish(closed_.changes.empty() ? absl::OkStatus() : WriteClosedBatch());
  return status_;
}

void Journal::CloseBatch() {
  MoveAll(open_.changes, closed_.changes);
  MoveAll(open_.actions, closed_.actions);
}

absl::Status Journal::WriteClosedBatch() {
  const absl::Status status = database_.Transact([this] {
    for (const Change& change : closed_.changes) MUSTER_RETURN_IF_ERROR(Write(change));
    return absl::OkStatus();
  });
  return Annotate(status, "the coordinator cannot store its state");
}

absl::Status Journal::Write(const Change& change) {
  const auto kind = static_cast<int64_t>(change.kind);
  const auto owner = static_cast<int64_t>(change.owner);
  if (!change.key) {
    return database_.Run("DELETE FROM records WHERE kind = ? AND owner = ?", {kind, owner});
  }
  if (!change.value) {
    return database_.Run("DELETE FROM records WHERE kind = ? AND owner = ? AND key = ?",
                         {kind, owner, *change.key});
  }
  return database_.Run("REPLACE INTO records VALUES (?, ?, ?, ?, ?)",
                       {kind, owner, *change.key, *change.value,
                        Checksum(change.kind, change.owner, *change.key, *change.value)});
}

void Journal::Finish(const absl::Status& outcome) {
  if (outcome.ok() != status_.ok()) {
    Log("%s", outcome.ok() ? "the state can be stored again" : outcome.message());
  }
  status_ = outcome;
  if (!outcome.ok()) return;
  for (const auto& action : std::exchange(closed_, {}).actions) action();
}

absl::StatusOr<std::optional<std::string>> Journal::Get(Kind kind, uint64_t owner,
                                                        const std::string& key) {
  MUSTER_ASSIGN_OR_RETURN(
      std::vector<Record> records,
      Read(kind, "SELECT * FROM records WHERE kind = ? AND owner = ? AND key = ?",
           {static_cast<int64_t>(kind), static_cast<int64_t>(owner), key}));
  if (records.empty()) return std::nullopt;
  return std::move(records.front().value);
}

absl::StatusOr<std::vector<Journal::Record>> Journal::GetAll(Kind kind) {
  return Read(kind, "SELECT * FROM records WHERE kind = ?", {static_cast<int64_t>(kind)});
}

absl::StatusOr<std::vector<Journal::Record>> Journal::Read(
    Kind kind, const char* sql, std::initializer_list<Database::Value> values) {
  MUSTER_RETURN_IF_ERROR(Sync());
  std::vector<Record> records;
  bool intact = true;
  MUSTER_RETURN_IF_ERROR(database_.Run(sql, values, [&](const Database::Row& row) {
    records.push_back({static_cast<uint64_t>(row.Integer(1)), row.Bytes(2), row.Bytes(3)});
    const Record& record = records.back();
    intact &= row.Integer(4) == Checksum(kind, record.owner, record.key, record.value);
  }));
  if (!intact) return Damaged(kind);
  return records;
}

absl::Status Journal::Damaged(Kind kind) const {
  return database_.Damaged(
      absl::StrFormat("a record of kind %d is not as it was written", static_cast<int>(kind)));
}

}  // namespace muster::coordinator
