#include "worker/comm/host/host_communicator.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "worker/comm/checked_communicator.h"
#include "worker/comm/host/exchanger.h"

namespace muster {
namespace {

// About as many bytes as could be moved in the time that one more step takes.
constexpr size_t kStepCostOnHost = 8 << 10;
constexpr size_t kStepCostOnNetwork = 128 << 10;
constexpr size_t kPipelinedPieces = 4;

// A range of bytes cut into nearly equal blocks of whole elements. Blocks past the end are empty.
class Blocks {
 public:
  Blocks(size_t bytes, int count)
      : bytes_(bytes), longest_((bytes + count * kWidest - 1) / (count * kWidest) * kWidest) {}

  size_t longest() const { return longest_; }
  size_t Offset(int i) const { return std::min(i * longest_, bytes_); }
  Bytes Of(const std::byte* base, int i) const { return {base + Offset(i), base + Offset(i + 1)}; }

 private:
  static constexpr size_t kWidest = SizeOf(DataType::kFloat64);

  size_t bytes_;
  size_t longest_;
};

class HostCommunicator final : public CheckedCommunicator {
 public:
  explicit HostCommunicator(Wiring wiring)
      : CheckedCommunicator(wiring.rank, wiring.size(), Memory::kHost),
        step_cost_(wiring.HostCount() == 1 ? kStepCostOnHost : kStepCostOnNetwork),
        block_bytes_(wiring.piece_bytes * (wiring.HostCount() == 1 ? 1 : kPipelinedPieces)),
        everyone_(WholeGroup(rank(), size())),
        short_stages_(PlanStages(rank(), wiring.hosts, /*max_lanes=*/1)),
        long_stages_(PlanStages(rank(), wiring.hosts, /*max_lanes=*/size())),
        offsets_(size() + 1),
        exchanger_(std::move(wiring)) {}

  absl::Status Wait(Stream stream) override {
    if (stream != nullptr) return InvalidArgument("a host communicator takes no stream");
    return exchanger_.status();
  }

  void Abort(absl::Status reason) override { exchanger_.Fail(std::move(reason)); }

 private:
  // Stands for the root when every member wants the result.
  static constexpr int kEveryMember = -1;

  absl::Status Run(const Call& call) override {
    MUSTER_RETURN_IF_ERROR(exchanger_.status());
    exchanger_.Begin(call);
    absl::Status result = Dispatch(call);
    if (result.ok()) return result;
    exchanger_.Fail(Annotate(result, Name(call.collective)));
    return exchanger_.status();
  }

  absl::Status Dispatch(const Call& call) {
    const auto* send = static_cast<const std::byte*>(call.send);
    auto* receive = static_cast<std::byte*>(call.receive);
    const size_t bytes = call.count * SizeOf(call.type);
    const Reduction reduction{call.type, call.op, call.op == ReduceOp::kAverage ? size() : 1};
    switch (call.collective) {
      case Collective::kAllReduce:
      case Collective::kBarrier:
        return ReduceInStages(bytes <= step_cost_ ? short_stages_ : long_stages_, {send, bytes},
                              receive, reduction);
      case Collective::kReduce:
        return ReduceInTeam(everyone_, {send, bytes}, receive, reduction, call.root);
      case Collective::kReduceScatter:
        return exchanger_.Combine(
            everyone_, LayOut(call),
            [&](int i) { return Bytes(send + offsets_[i], send + offsets_[i + 1]); }, receive,
            reduction);
      case Collective::kAllGather:
        return exchanger_.Collect(
            everyone_, LayOut(call),
            [&](int) { return Bytes(send, offsets_[rank() + 1] - offsets_[rank()]); },
            [&](int i) { return receive + offsets_[i]; });
      case Collective::kAllToAll:
        return exchanger_.Collect(
            everyone_, bytes, [&](int i) { return Bytes(send + i * bytes, bytes); },
            [&](int i) { return receive + i * bytes; });
      case Collective::kBroadcast:
        return Spread(receive, bytes, call.root);
      default:
        return exchanger_.Transfer(call);
    }
  }

  // Sets `offsets_` to where each rank's block begins, and returns the longest block's bytes.
  size_t LayOut(const Call& call) {
    const size_t width = SizeOf(call.type);
    for (int i = 0; i < size(); ++i) offsets_[i + 1] = offsets_[i] + call.counts[i] * width;
    return std::ranges::max(call.counts) * width;
  }

  // Whether sending all the data to every member, in one step, beats two steps that each send a
  // member only its block. It always does between two ranks.
  bool OneStepIsFaster(const Team& team, size_t bytes) const {
    return team.size() <= 2 || bytes * (team.size() - 2) <= step_cost_;
  }

  absl::Status ReduceInStages(std::span<const Stage> stages, Bytes send, std::byte* receive,
                              Reduction reduction) {
    const auto& [team, lanes] = stages.front();
    if (lanes == Stage::kLast) return ReduceInTeam(team, send, receive, reduction, kEveryMember);
    // An average divides integers last, to round once, and floats first, not to overflow.
    Reduction later = reduction;
    (IsInteger(reduction.type) ? reduction : later).divisor = 1;
    const Blocks blocks(send.size(), lanes);
    std::byte* own = receive + blocks.Offset(team.self);
    MUSTER_RETURN_IF_ERROR(exchanger_.Combine(
        team, blocks.longest(), [&](int i) { return blocks.Of(send.data(), i); }, own, reduction));
    const Bytes share = blocks.Of(receive, team.self);
    if (team.self < lanes) {
      MUSTER_RETURN_IF_ERROR(ReduceInStages(stages.subspan(1), share, own, later));
    }
    return exchanger_.Collect(
        team, blocks.longest(), [&](int) { return share; },
        [&](int i) { return receive + blocks.Offset(i); });
  }

  absl::Status ReduceInTeam(const Team& team, Bytes send, std::byte* receive,
                            const Reduction& reduction, int root) {
    const auto wants = [root](int i) { return root == kEveryMember || root == i; };
    if (OneStepIsFaster(team, send.size())) {
      return exchanger_.Combine(
          team, send.size(), [&](int i) { return wants(i) ? send : Bytes(); }, receive, reduction);
    }
    // A reduce-scatter and a gather, a block for each member at a time.
    if (!wants(team.self)) scratch_.resize(block_bytes_);
    for (size_t begin = 0; begin < send.size(); begin += team.size() * block_bytes_) {
      const Blocks blocks(std::min(team.size() * block_bytes_, send.size() - begin), team.size());
      const auto place = [&](int i) {
        return wants(team.self) ? receive + begin + blocks.Offset(i) : scratch_.data();
      };
      const auto block = [&](int i) { return blocks.Of(&send[begin], i); };
      MUSTER_RETURN_IF_ERROR(
          exchanger_.Combine(team, blocks.longest(), block, place(team.self), reduction));
      const Bytes share(place(team.self), block(team.self).size());
      MUSTER_RETURN_IF_ERROR(exchanger_.Collect(
          team, blocks.longest(), [&](int i) { return wants(i) ? share : Bytes(); }, place));
    }
    return absl::OkStatus();
  }

  absl::Status Spread(std::byte* buffer, size_t bytes, int root) {
    const bool is_root = rank() == root;
    if (OneStepIsFaster(everyone_, bytes)) {
      return exchanger_.Collect(
          everyone_, bytes, [&](int) { return is_root ? Bytes(buffer, bytes) : Bytes(); },
          [&](int) { return buffer; });
    }
    // The root deals out a block to each rank, and each passes its own on to the others.
    const Blocks blocks(bytes, size());
    MUSTER_RETURN_IF_ERROR(exchanger_.Collect(
        everyone_, blocks.longest(),
        [&](int i) { return is_root ? blocks.Of(buffer, i) : Bytes(); },
        [&](int) { return buffer + blocks.Offset(rank()); }));
    return exchanger_.Collect(
        everyone_, blocks.longest(),
        [&](int i) { return i == root ? Bytes() : blocks.Of(buffer, rank()); },
        [&](int i) { return buffer + blocks.Offset(i); });
  }

  const size_t step_cost_;
  // Short enough on a host to stay in the cache, and long enough on a network to keep it busy.
  const size_t block_bytes_;
  const Team everyone_;
  const std::vector<Stage> short_stages_;
  const std::vector<Stage> long_stages_;
  std::vector<size_t> offsets_;
  std::vector<std::byte> scratch_;
  Exchanger exchanger_;
};

}  // namespace

std::unique_ptr<Communicator> MakeHostCommunicator(Wiring wiring) {
  return std::make_unique<HostCommunicator>(std::move(wiring));
}

}  // namespace muster
