#include "coordinator/members/answer.h"

#include <utility>

#include "proto/errors.h"

namespace muster::coordinator {

void Answer::Send(std::span<const std::string> values) const {
  if (const Member* asker = FindAsker()) asker->Send(MakeReply(values));
}

void Answer::Refuse(const absl::Status& error) const {
  v1::Event event = MakeReply({});
  *event.mutable_reply()->mutable_error() = ToProto(error);
  if (const Member* asker = FindAsker()) asker->Send(std::move(event));
}

void Answer::SendAndKeep(std::span<const std::string> values) const {
  Member* asker = FindAsker();
  if (asker == nullptr) return;
  auto& kept = asker->kept_replies;
  if (kept.size() == kRepliesKept) {
    asker->journal->Erase(Kind::kReply, asker_, std::to_string(kept.begin()->first));
    kept.erase(kept.begin());
  }
  const v1::Event& reply = kept[request_id_] = MakeReply(values);
  asker->journal->Put(Kind::kReply, asker_, std::to_string(request_id_), reply.SerializeAsString());
  asker->Send(reply);
}

bool Answer::SendAgain() const {
  const Member* asker = FindAsker();
  if (asker == nullptr || !asker->kept_replies.contains(request_id_)) return false;
  asker->Send(asker->kept_replies.at(request_id_));
  return true;
}

Member* Answer::FindAsker() const { return request_id_ == 0 ? nullptr : membership_->Find(asker_); }

v1::Event Answer::MakeReply(std::span<const std::string> values) const {
  v1::Event event;
  event.mutable_reply()->set_id(request_id_);
  event.mutable_reply()->mutable_values()->Assign(values.begin(), values.end());
  return event;
}

}  // namespace muster::coordinator
