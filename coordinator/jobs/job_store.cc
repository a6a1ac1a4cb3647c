#include "coordinator/jobs/job_store.h"

#include <utility>

#include "common/status.h"
#include "proto/state.pb.h"
#include "proto/status_words.h"

namespace muster::coordinator {
namespace {

template <typename Message>
absl::StatusOr<std::map<int64_t, Message>> LoadByPosition(Journal& journal, Kind kind) {
  std::map<int64_t, Message> messages;
  MUSTER_ASSIGN_OR_RETURN(const auto records, journal.GetAll(kind));
  for (const Journal::Record& record : records) {
    Message& message = messages[static_cast<int64_t>(record.owner)];
    if (!message.ParseFromString(record.value)) return journal.Damaged(kind);
  }
  return messages;
}

}  // namespace

absl::StatusOr<std::map<int64_t, v1::Job>> JobStore::Load() {
  return LoadByPosition<v1::Job>(journal_, Kind::kJob);
}

void JobStore::Save(int64_t position, const v1::Job& job) {
  if (IsFinished(job)) {
    journal_.Erase(Kind::kInputs, position);
    journal_.Erase(Kind::kTrees, position);
    if (job.state() != v1::JOB_STATE_SUCCEEDED) EraseModel(position);
  }
  journal_.Put(Kind::kJob, position, "", job.SerializeAsString());
}

void JobStore::Erase(int64_t position) {
  EraseModel(position);
  journal_.Erase(Kind::kHistory, position);
  journal_.Erase(Kind::kJob, position);
}

absl::StatusOr<std::map<int64_t, monitor::History>> JobStore::LoadHistories() {
  return LoadByPosition<monitor::History>(journal_, Kind::kHistory);
}

void JobStore::SaveHistory(int64_t position, const monitor::History& history) {
  journal_.Put(Kind::kHistory, position, "", history.SerializeAsString());
}

absl::StatusOr<std::string> JobStore::SettleInputs(int64_t position, const v1::Inputs& inputs) {
  MUSTER_ASSIGN_OR_RETURN(std::optional<std::string> stored,
                          journal_.Get(Kind::kInputs, position, ""));
  if (!stored) {
    journal_.Put(Kind::kInputs, position, "", stored.emplace(inputs.SerializeAsString()));
  }
  return *std::move(stored);
}

void JobStore::WriteTrees(int64_t position, int first_round, int rounds, std::string text) {
  state::Trees record;
  record.set_rounds(rounds);
  record.set_text(std::move(text));
  journal_.Put(Kind::kTrees, position, std::to_string(first_round), record.SerializeAsString());
}

absl::StatusOr<std::vector<std::string>> JobStore::ReadTrees(int64_t position, int first_round,
                                                             int end_round) {
  constexpr size_t kEnoughBytes = 1 << 20;
  std::vector<std::string> reply(1);
  int round = first_round;
  for (size_t bytes = 0; round < end_round && bytes < kEnoughBytes; bytes += reply.back().size()) {
    MUSTER_ASSIGN_OR_RETURN(const std::optional<std::string> stored,
                            journal_.Get(Kind::kTrees, position, std::to_string(round)));
    state::Trees record;
    if (!stored || !record.ParseFromString(*stored)) {
      return Error(absl::StatusCode::kDataLoss, "the stored trees have a gap at round %d", round);
    }
    round += record.rounds();
    reply.push_back(std::move(*record.mutable_text()));
  }
  reply.front() = std::to_string(round);
  return reply;
}

absl::Status JobStore::WriteChunk(int64_t position, const v1::ModelChunk& chunk) {
  if (chunk.data().empty()) return InvalidArgument("a chunk of a model cannot be empty");
  journal_.Put(Kind::kModelChunk, position, std::to_string(chunk.offset()), chunk.data());
  return absl::OkStatus();
}

absl::StatusOr<v1::ModelChunk> JobStore::ReadChunk(int64_t position, int64_t offset) {
  MUSTER_ASSIGN_OR_RETURN(std::optional<std::string> data,
                          journal_.Get(Kind::kModelChunk, position, std::to_string(offset)));
  if (!data) {
    return Error(absl::StatusCode::kDataLoss, "the stored model has a gap at byte %d", offset);
  }
  v1::ModelChunk chunk;
  chunk.set_offset(offset);
  chunk.set_data(*std::move(data));
  return chunk;
}

absl::Status JobStore::CheckModel(int64_t position, int64_t size) {
  int64_t covered = 0;
  while (covered < size) {
    MUSTER_ASSIGN_OR_RETURN(const v1::ModelChunk chunk, ReadChunk(position, covered));
    covered += std::ssize(chunk.data());
  }
  if (covered == size && size > 0) return absl::OkStatus();
  return Error(absl::StatusCode::kDataLoss, "received %d bytes of a model of %d", covered, size);
}

}  // namespace muster::coordinator
