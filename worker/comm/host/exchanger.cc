#include "worker/comm/host/exchanger.h"

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

namespace muster {
namespace {

Signature Sign(Collective collective, const Call& call, uint64_t count, uint64_t detail) {
  return {count, detail, static_cast<uint16_t>(collective), static_cast<uint16_t>(call.type),
          static_cast<uint32_t>(call.op)};
}

std::string Describe(const Signature& signature, bool is_lower_rank) {
  using enum Collective;
  const auto collective = static_cast<Collective>(signature.collective);
  const std::string_view type = Name(static_cast<DataType>(signature.type));
  if (collective == kBarrier) return "a barrier";
  if (collective == kSendReceive) {
    return absl::StrFormat("a send of %d and a receive of %d %s",
                           is_lower_rank ? signature.count : signature.detail,
                           is_lower_rank ? signature.detail : signature.count, type);
  }
  std::string text = absl::StrFormat("%s of %d %s", Name(collective), signature.count, type);
  if (collective == kAllReduce || collective == kReduce || collective == kReduceScatter) {
    absl::StrAppendFormat(&text, " by %s", Name(static_cast<ReduceOp>(signature.op)));
  }
  if (collective == kReduce || collective == kBroadcast) {
    absl::StrAppendFormat(&text, " with root %d", signature.detail);
  }
  if (collective == kReduceScatter || collective == kAllGather) {
    absl::StrAppendFormat(&text, " (counts with digest %08x)", signature.detail >> 32);
  }
  return text;
}

absl::Status Mismatch(int rank, const Signature& ours, int peer, const Signature& theirs) {
  return InvalidArgument("the ranks' calls do not match: rank %d called %s, and rank %d called %s",
                         rank, Describe(ours, rank < peer), peer, Describe(theirs, peer < rank));
}

void CopyTo(std::byte* destination, size_t offset, Bytes piece) {
  if (!piece.empty() && piece.data() != destination + offset)
    CopyBytes(piece, destination + offset);
}

// What passes between this rank and one peer in a send, a receive or both.
struct Flow {
  int peer;
  Bytes out;
  size_t in_bytes;
  Signature signature;

  size_t longest() const { return std::max(out.size(), in_bytes); }
  bool ActiveAt(size_t offset) const { return offset == 0 || offset < longest(); }
};

Flow FlowWith(int peer, int rank, const Call& call) {
  const size_t sent = call.sends() && call.to == peer ? call.count : 0;
  const size_t received = call.receives() && call.from == peer ? call.receive_count : 0;
  const size_t width = SizeOf(call.type);
  // Both ends sign with the count that leaves the lower rank, then the count that reaches it.
  return {peer,
          {static_cast<const std::byte*>(call.send), sent * width},
          received * width,
          Sign(Collective::kSendReceive, call, rank < peer ? sent : received,
               rank < peer ? received : sent)};
}

}  // namespace

Exchanger::Exchanger(Wiring wiring)
    : wiring_(std::move(wiring)), arrived_(wiring_.size()), inputs_(wiring_.size()) {}

void Exchanger::Begin(const Call& call) {
  constexpr uint64_t kOddMultiplier = 0x9e3779b97f4a7c15;
  signature_ = Sign(call.collective, call, call.count, call.root);
  for (const size_t count : call.counts) {
    signature_.count += count;
    signature_.detail = (signature_.detail + count) * kOddMultiplier;
    signature_.detail ^= signature_.detail >> 32;
  }
}

absl::Status Exchanger::Collect(const Team& team, size_t longest, Outgoing outgoing,
                                Destination destination) {
  for (size_t offset = 0; offset == 0 || offset < longest; offset += wiring_.piece_bytes) {
    MUSTER_RETURN_IF_ERROR(Step(team, offset, longest, outgoing));
    for (int i = 0; i < team.size(); ++i) CopyTo(destination(i), offset, arrived_[i]);
  }
  return absl::OkStatus();
}

absl::Status Exchanger::Combine(const Team& team, size_t longest, Outgoing outgoing, std::byte* out,
                                const Reduction& reduction) {
  for (size_t offset = 0; offset == 0 || offset < longest; offset += wiring_.piece_bytes) {
    MUSTER_RETURN_IF_ERROR(Step(team, offset, longest, outgoing));
    const Bytes own = arrived_[team.self];
    if (team.size() == 1 && reduction.divisor == 1) {
      CopyTo(out, offset, own);
    } else if (!own.empty()) {
      for (int i = 0; i < team.size(); ++i) inputs_[i] = arrived_[i].data();
      ReduceInto(out + offset, std::span(inputs_).first(team.size()), own.size(), reduction);
    }
  }
  return absl::OkStatus();
}

absl::Status Exchanger::Transfer(const Call& call) {
  const int rank = wiring_.rank;
  auto* receive = static_cast<std::byte*>(call.receive);
  std::array both = {FlowWith(call.sends() ? call.to : call.from, rank, call),
                     FlowWith(call.receives() ? call.from : call.to, rank, call)};
  if (both[0].peer == rank) {
    CopyTo(receive, 0, both[0].out);
    return absl::OkStatus();
  }
  const std::span flows(both.data(), both[0].peer == both[1].peer ? 1 : 2);
  for (size_t offset = 0; both[0].ActiveAt(offset) || both[1].ActiveAt(offset);
       offset += wiring_.piece_bytes) {
    MUSTER_RETURN_IF_ERROR(status());
    for (const Flow& flow : flows) {
      if (!flow.ActiveAt(offset)) continue;
      Post(flow.peer, flow.signature, flow.out, offset, flow.longest());
    }
    for (const Flow& flow : flows) {
      if (!flow.ActiveAt(offset)) continue;
      Message message;
      MUSTER_RETURN_IF_ERROR(wiring_.links[flow.peer]->Await(message));
      if (message.signature != flow.signature) {
        return Mismatch(rank, flow.signature, flow.peer, message.signature);
      }
      CopyTo(receive, offset, message.payload);
    }
  }
  return absl::OkStatus();
}

void Exchanger::Fail(absl::Status reason) {
  failure_.Record(std::move(reason));
  for (const auto& link : wiring_.links) {
    if (link) link->Close();
  }
}

Bytes Exchanger::Piece(Bytes whole, size_t offset) const {
  if (offset >= whole.size()) return {};
  return whole.subspan(offset, std::min(wiring_.piece_bytes, whole.size() - offset));
}

void Exchanger::Post(int peer, const Signature& signature, Bytes whole, size_t offset,
                     size_t longest) {
  Link& link = *wiring_.links[peer];
  const size_t next = offset + wiring_.piece_bytes;
  if (offset == 0 || !link.pipelined()) link.Post({signature, Piece(whole, offset)});
  if (next < longest && link.pipelined()) link.Post({signature, Piece(whole, next)});
}

absl::Status Exchanger::Step(const Team& team, size_t offset, size_t longest, Outgoing outgoing) {
  if (failure_.failed()) return status();
  // Each member starts with its neighbour, so that they do not all send to the same one at once.
  const int size = team.size();
  for (int step = 1, i = team.self; step < size; ++step) {
    i = i + 1 == size ? 0 : i + 1;
    Post(team.ranks[i], signature_, outgoing(i), offset, longest);
  }
  arrived_[team.self] = Piece(outgoing(team.self), offset);
  // The step is finished even after a mismatch, so that every member gets to see it.
  absl::Status result;
  for (int step = 1, i = team.self; step < size; ++step) {
    i = i == 0 ? size - 1 : i - 1;
    Message message;
    if (absl::Status awaited = wiring_.links[team.ranks[i]]->Await(message); !awaited.ok()) {
      return result.ok() ? awaited : result;
    }
    if (message.signature != signature_) {
      result.Update(Mismatch(wiring_.rank, signature_, team.ranks[i], message.signature));
    }
    arrived_[i] = message.payload;
  }
  return result;
}

}  // namespace muster
