#include "tests/support/nccl_double/fabric.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <optional>

#include "worker/comm/host/reduction.h"

namespace muster::nccl_double {
namespace {

using Position = std::list<Operation>::iterator;

bool IsPointToPoint(const Call& call) { return call.sends() || call.receives(); }

// The first pending operation that `wanted` accepts, if its stream has reached it.
template <typename Predicate>
std::optional<Position> Ready(ncclComm* comm, Predicate wanted) {
  if (comm == nullptr) return std::nullopt;
  const auto found = std::ranges::find_if(comm->pending, wanted, &Operation::call);
  if (found == comm->pending.end() || Fabric::IsBehind(*found, comm->device, Fabric::Get().comms)) {
    return std::nullopt;
  }
  return found;
}

void RunCollective(const std::vector<Call>& calls) {
  const Call& first = calls.front();
  const size_t ranks = calls.size();
  const size_t block = first.count * SizeOf(first.type);
  std::vector<const std::byte*> inputs;
  for (const Call& call : calls) {
    Require(call.collective == first.collective && call.count == first.count &&
                call.type == first.type && call.op == first.op && call.root == first.root,
            "all ranks issue the same operations in the same order");
    inputs.push_back(static_cast<const std::byte*>(call.send));
  }
  std::vector<std::byte> result;
  if (first.collective == Collective::kAllGather) {
    for (const std::byte* input : inputs) result.insert(result.end(), input, input + block);
  } else if (first.collective == Collective::kBroadcast) {
    result.assign(inputs[first.root], inputs[first.root] + block);
  } else {
    result.resize(first.collective == Collective::kReduceScatter ? ranks * block : block);
    const int divisor = first.op == ReduceOp::kAverage ? static_cast<int>(ranks) : 1;
    ReduceInto(result.data(), inputs, result.size(), {first.type, first.op, divisor});
  }
  for (int rank = 0; rank < std::ssize(calls); ++rank) {
    if (first.collective == Collective::kReduce && rank != first.root) continue;
    std::span share(result);
    if (first.collective == Collective::kReduceScatter) share = share.subspan(rank * block, block);
    std::ranges::copy(share, static_cast<std::byte*>(calls[rank].receive));
  }
}

bool TryCollective(const Clique& clique) {
  std::vector<Position> positions;
  std::vector<Call> calls;
  for (ncclComm* member : clique.members) {
    const auto ready = Ready(member, [](const Call& call) { return !IsPointToPoint(call); });
    if (!ready) return false;
    positions.push_back(*ready);
    calls.push_back((*ready)->call);
  }
  RunCollective(calls);
  for (size_t rank = 0; rank < calls.size(); ++rank) {
    clique.members[rank]->pending.erase(positions[rank]);
  }
  return true;
}

bool TryTransfer(ncclComm* sender, int to) {
  ncclComm* receiver = sender->clique->members[to];
  const auto send = Ready(sender, [&](const Call& call) { return call.sends() && call.to == to; });
  if (!send) return false;
  const auto receive = Ready(
      receiver, [&](const Call& call) { return call.receives() && call.from == sender->rank; });
  if (!receive) return false;
  const Call& out = (*send)->call;
  const Call& in = (*receive)->call;
  Require(out.count == in.count && out.type == in.type, "a receive matches its send");
  std::copy_n(static_cast<const std::byte*>(out.send), out.count * SizeOf(out.type),
              static_cast<std::byte*>(in.receive));
  sender->pending.erase(*send);
  receiver->pending.erase(*receive);
  return true;
}

bool NeedsLostRank(const Clique& clique, const Call& call) {
  if (IsPointToPoint(call)) return clique.HasLeft(call.sends() ? call.to : call.from);
  return std::ranges::any_of(clique.joined, [&](int rank) { return clique.HasLeft(rank); });
}

}  // namespace

void Require(bool kept, const char* rule) {
  if (kept) return;
  std::fprintf(stderr, "NCCL rule broken: %s\n", rule);
  std::abort();
}

Fabric& Fabric::Get() {
  static Fabric fabric;
  return fabric;
}

void Fabric::Advance() {
  for (bool advanced = true; advanced;) {
    advanced = false;
    for (ncclComm* comm : comms) {
      if (comm->rank == 0) advanced |= TryCollective(*comm->clique);
      for (int to = 0; to < comm->size(); ++to) advanced |= TryTransfer(comm, to);
    }
  }
}

ncclResult_t Fabric::StateOf(const ncclComm& comm) const {
  if (comm.state != ncclSuccess && comm.state != ncclInProgress) return comm.state;
  if (std::ssize(comm.clique->joined) < comm.size()) return ncclInProgress;
  bool waiting = false;
  for (const Operation& operation : comm.pending) {
    if (NeedsLostRank(*comm.clique, operation.call)) return ncclRemoteError;
    waiting |= comm.finalized || !queued_streams.contains(operation.call.stream);
  }
  return waiting ? ncclInProgress : ncclSuccess;
}

bool Fabric::IsIdle(int device, Stream stream) const {
  return !IsBehind({{.stream = stream}, next_number}, device, comms);
}

bool Fabric::IsBehind(const Operation& operation, int device, const std::set<ncclComm*>& others) {
  const auto is_ahead = [&](const Operation& other) {
    return other.call.stream == operation.call.stream && other.launch < operation.launch;
  };
  return std::ranges::any_of(others, [&](const ncclComm* comm) {
    return comm->device == device && std::ranges::any_of(comm->pending, is_ahead);
  });
}

void Fabric::Free(ncclComm* comm) {
  comm->clique->members[comm->rank] = nullptr;
  comms.erase(comm);
  delete comm;
}

}  // namespace muster::nccl_double
