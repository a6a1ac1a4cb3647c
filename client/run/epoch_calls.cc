#include "client/run/epoch_calls.h"

#include "common/status.h"
#include "proto/errors.h"
#include "proto/groups.h"
#include "worker/member/group_rendezvous.h"

namespace muster::run {
namespace {

constexpr absl::Duration kFarewellTime = absl::Seconds(1);

v1::Request FailureRequest(const absl::Status& failure) {
  v1::Request request;
  *request.mutable_failure() = ToProto(failure);
  return request;
}

}  // namespace

absl::StatusOr<std::vector<v1::NodeOffer>> EpochCalls::ExchangeOffers(
    const v1::NodeOffer& own) const {
  const v1::EpochStart& start = epoch_.start();
  GroupRendezvous nodes(session_, epoch_, kWorldGroup, 1, start.rank(), start.size());
  MUSTER_ASSIGN_OR_RETURN(const auto records, nodes.AllGather(own.SerializeAsString()));
  std::vector<v1::NodeOffer> offers;
  for (const std::string& record : records) {
    if (!offers.emplace_back().ParseFromString(record)) {
      return Error(absl::StatusCode::kInternal, "node %d is no launcher", offers.size() - 1);
    }
  }
  return offers;
}

absl::Status EpochCalls::ReportFailure(const absl::Status& failure) const {
  return Call(FailureRequest(failure)).status();
}

void EpochCalls::ReportDeparture(const absl::Status& reason) const {
  const Epoch for_the_others(epoch_.start());
  session_.Call(for_the_others, FailureRequest(reason), kFarewellTime).IgnoreError();
}

absl::StatusOr<int64_t> EpochCalls::AddToFinished(int nodes) const {
  v1::Request request;
  request.mutable_store()->set_key("finished");
  request.mutable_store()->set_add(nodes);
  MUSTER_ASSIGN_OR_RETURN(const auto sum, Call(request));
  return std::stoll(sum.at(0));
}

absl::Status EpochCalls::Conclude(const std::string& failure) const {
  v1::Request request;
  request.mutable_conclude()->set_failure(failure);
  const absl::Status answer = Call(request).status();
  return epoch_.ended() ? epoch_.status() : answer;
}

absl::StatusOr<std::vector<std::string>> EpochCalls::Call(const v1::Request& request) const {
  return session_.Call(epoch_, request, session_.options().timeout);
}

}  // namespace muster::run
